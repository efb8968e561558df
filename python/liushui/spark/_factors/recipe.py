"""All that a machine needs to plan a factor build. Every one comes to the same plan from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from liushui._base.native import core
from liushui._data.files import BarFiles
from liushui.spark._factors.extras import Extras
from liushui.spark._factors.places import Mark, Place
from liushui.spark._factors.python_columns import Kind, PythonColumns
from liushui.spark._session import task_threads


@dataclass(frozen=True)
class Summary:
    """What the survey found in some files."""

    calendar: NDArray[np.int64]
    fields: list[list[str]]
    notes: bytes


@dataclass(frozen=True)
class Findings:
    """What one task of the survey found."""

    summary: Summary
    marks: dict[str, Mark]
    python_kinds: dict[str, Kind]


@dataclass(frozen=True)
class Recipe:
    files: BarFiles
    place: Place
    extras: Extras
    indicators: dict[str, str]
    python: PythonColumns
    columns: dict[str, str]
    universe: str
    limits: dict[str, int]
    """The attributes of `core.Options`, which does not pickle."""
    summary: Summary | None = None

    def options(self) -> core.Options:
        options = core.Options()
        for name, value in self.limits.items():
            setattr(options, name, value)
        options.threads = options.threads or task_threads()
        return options

    def groups(self, edges: Iterable[int]) -> list[BarFiles]:
        return [self.files.part(range(first, end)) for first, end in pairwise(edges)]

    def with_survey(self, findings: list[Findings]) -> Self:
        """`findings` are in the order of their symbols."""
        summaries = [found.summary for found in findings]
        whole = Summary(
            self.files.dataset(None).merged_calendar([summary.calendar for summary in summaries]),
            [fields for summary in summaries for fields in summary.fields],
            b"".join(summary.notes for summary in summaries),
        )
        marks = {path: mark for found in findings for path, mark in found.marks.items()}
        python = self.python.with_survey(found.python_kinds for found in findings)
        return replace(self, summary=whole, place=self.place.with_survey(marks), python=python)

    def plan(self, scratch: Path, attach: Callable[[core.Dataset], None]) -> core.StagedPlan:
        """Opens none of the data set's files."""
        assert self.summary is not None
        dataset = self.files.dataset(scratch)
        core.set_summary(dataset, self.summary.calendar, self.summary.fields, self.summary.notes)
        attach(dataset)
        self.python.declare(dataset)
        texts = list(self.columns.values())
        return core.StagedPlan(dataset, self.indicators, texts, self.universe, self.options())
