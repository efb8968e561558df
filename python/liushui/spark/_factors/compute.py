"""A plan's stages as Spark's, with its shuffle between them."""

import pickle
import weakref
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from liushui._base.arguments import DateLike
from liushui._base.explain import Explanation
from liushui._base.formats import counted
from liushui._data.batches import Names
from liushui._data.data import Data, spec_of
from liushui._data.options import action_options
from liushui._expr.expression import ExpressionLike
from liushui._fs.hadoop import require_classic
from liushui.spark._factors import stage_tasks
from liushui.spark._factors.build import Build, plan_build, recipe_for
from liushui.spark._factors.recipe import Findings, Recipe
from liushui.spark._session import described, slots, task_memory
from liushui.spark._task_errors import guarded, plain_errors

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import DataFrame, SparkSession

# The files of `Data.from_frame` must outlast every DataFrame that derives from a result.
_FRAME_FILES: "weakref.WeakKeyDictionary[SparkContext, set[object]]" = weakref.WeakKeyDictionary()


def compute(
    spark: "SparkSession",
    data: Data,
    names: Names,
    start_date: DateLike = None,
    end_date: DateLike = None,
    *,
    universe: ExpressionLike | None = None,
    memory_limit: str | int | None = None,
    threads: int | None = None,
    partition_rows: int | None = None,
) -> "DataFrame":
    """The rows of `data.batches(names)` as a lazy DataFrame, with null for NaN, in no set order.

    Only a survey of the files' dates and columns runs now.

    Args:
        spark: A classic SparkSession.
        data, names, start_date, end_date, universe: As in `Data.batches`.
        memory_limit, threads, partition_rows: For each task, by default as the executors allow.
    """
    limits = memory_limit, threads, partition_rows
    build = _plan(spark, data, names, universe, (start_date, end_date), limits)
    frame = build.recipe.place.tasks(spark, build.recipe.groups(build.stages[0].group_edges))
    for stage, title in zip(build.stages, build.titles, strict=True):
        if stage.number > 0:
            frame = frame.repartitionById(len(stage.bands_in), "task")
            frame = frame.sortWithinPartitions("task", "band", "group")
        frame = _mapped(frame, stage, stage.schema, f"liushui stage {stage.number + 1} {title}")
    return frame


def explain(
    spark: "SparkSession",
    data: Data,
    names: Names,
    start_date: DateLike = None,
    end_date: DateLike = None,
    *,
    universe: ExpressionLike | None = None,
    memory_limit: str | int | None = None,
    threads: int | None = None,
    partition_rows: int | None = None,
) -> str:
    """The stages, tasks and shuffles of `compute`, as text. It runs the survey.

    Args:
        spark, data, names, start_date, end_date, universe: As in `compute`.
        memory_limit, threads, partition_rows: As in `compute`.
    """
    limits = memory_limit, threads, partition_rows
    build = _plan(spark, data, names, universe, (start_date, end_date), limits)
    files = len(build.recipe.files.files)
    lines = [("Survey", f"{counted(build.survey_tasks, 'task')} on {files:,} files")]
    for stage, title in zip(build.stages, build.titles, strict=True):
        if stage.number > 0:
            megabytes = build.shuffle_bytes[stage.number - 1] / (1 << 20)
            lines.append(("  shuffle", f"{megabytes:,.1f} MB, in tiles of {stage.band_rows} dates"))
        tasks = counted(len(stage.bands_in), "task")
        lines.append((f"Stage {stage.number + 1}", f"{tasks} {title}"))
    lines.append(("Memory", f"{build.recipe.limits['memory_limit'] / (1 << 20):,.0f} MB a task"))
    return Explanation("".join(f"{label:<12}{text}\n" for label, text in lines))


def _plan(
    spark: "SparkSession",
    data: Data,
    names: Names,
    universe: ExpressionLike | None,
    dates: tuple[DateLike, DateLike],
    limits: tuple[str | int | None, int | None, int | None],
) -> Build:
    spark = require_classic(spark)
    memory_limit, threads, partition_rows = limits
    memory_limit = task_memory(spark) if memory_limit is None else memory_limit
    options = action_options(*dates, memory_limit, threads, partition_rows)
    spec = spec_of(data)
    recipe = recipe_for(spec, names, universe, options)
    if spec.frame_folder is not None:
        _FRAME_FILES.setdefault(spark.sparkContext, set()).add(spec.frame_folder)
    return plan_build(spec, recipe, slots(spark), partial(_survey, spark))


def _survey(spark: "SparkSession", recipe: Recipe, edges: list[int]) -> list[Findings]:
    title = f"liushui: survey {len(recipe.files.files):,} files"
    with described(spark, title), plain_errors():
        tasks = recipe.place.tasks(spark, recipe.groups(edges))
        work = partial(stage_tasks.survey, recipe, edges)
        rows = _mapped(tasks, work, stage_tasks.FINDINGS, title).collect()
    return [pickle.loads(findings) for _, findings in sorted(rows)]


def _mapped(
    frame: "DataFrame", work: Callable[..., Any], schema: pa.Schema, title: str
) -> "DataFrame":
    from pyspark.sql.pandas.types import from_arrow_schema

    task = guarded(work)
    task.__name__ = title  # Spark's plans show it
    return frame.mapInArrow(task, from_arrow_schema(schema, prefer_timestamp_ntz=True))
