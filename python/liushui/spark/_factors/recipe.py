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
class Outline:
    """What the survey found in some files."""

    calendar: NDArray[np.int64]
    fields: list[list[str]]
    notes: bytes


@dataclass(frozen=True)
class Findings:
    """What one task of the survey found."""

    outline: Outline
    marks: dict[str, Mark]
    python_kinds: dict[str, Kind]


@dataclass(frozen=True)
class Limits:
    """`core.Options` in a form that pickles. No threads means as many as the task has cores."""

    start: int
    end: int
    memory_limit: int
    threads: int
    partition_rows: int

    @classmethod
    def of(cls, given: core.Options) -> Self:
        return cls(given.start, given.end, given.memory_limit, given.threads, given.partition_rows)

    def options(self) -> core.Options:
        options = core.Options()
        options.start, options.end = self.start, self.end
        options.memory_limit, options.partition_rows = self.memory_limit, self.partition_rows
        options.threads = self.threads or task_threads()
        return options


@dataclass(frozen=True)
class Recipe:
    files: BarFiles
    place: Place
    extras: Extras
    indicators: dict[str, str]
    python: PythonColumns
    columns: dict[str, str]
    universe: str
    limits: Limits
    outline: Outline | None = None

    def groups(self, edges: Iterable[int]) -> list[BarFiles]:
        return [self.files.part(range(first, end)) for first, end in pairwise(edges)]

    def with_survey(self, findings: list[Findings]) -> Self:
        """`findings` are in the order of their symbols."""
        outlines = [found.outline for found in findings]
        whole = Outline(
            self.files.dataset(None).merged_calendar([outline.calendar for outline in outlines]),
            [fields for outline in outlines for fields in outline.fields],
            b"".join(outline.notes for outline in outlines),
        )
        marks = {path: mark for found in findings for path, mark in found.marks.items()}
        python = self.python.with_survey(found.python_kinds for found in findings)
        return replace(self, outline=whole, place=self.place.with_survey(marks), python=python)

    def plan(self, scratch: Path, attach: Callable[[core.Dataset], None]) -> core.StagedPlan:
        """Opens none of the data set's files."""
        assert self.outline is not None
        dataset = self.files.dataset(scratch)
        core.set_outline(dataset, self.outline.calendar, self.outline.fields, self.outline.notes)
        attach(dataset)
        self.python.declare(dataset)
        texts = list(self.columns.values())
        return core.StagedPlan(
            dataset, self.indicators, texts, self.universe, self.limits.options()
        )
