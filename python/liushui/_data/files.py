"""`BarFiles`: the files that a `Data` came to, and how the engine is to read them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

from liushui._base.native import core
from liushui._datadir import reference
from liushui._fs.stamps import parts_of
from liushui._scope import recording, scope

SymbolFiles: TypeAlias = tuple[str, str | None, str | None, str | None]
"""A symbol's bars, its daily bars, and those two under a former code.

There is one for each symbol on every run, and a named tuple takes far longer to make.
"""


@dataclass(frozen=True)
class BarFiles:
    """Chosen files, with what is known of their symbols. Unlike a `core.Dataset`, it pickles."""

    symbols: list[str]
    """The symbols in the caller's spelling, in lane order."""
    canonical: list[str]
    files: list[SymbolFiles]
    listings: list[reference.Listing]
    actions: reference.Actions | None
    bar_minutes: int
    prices: core.Prices
    adjust: str
    as_stored: bool
    accepted: frozenset[str]

    def bar_paths(self) -> list[str]:
        """Each symbol's main file."""
        return [each[0] for each in self.files]

    def paths(self) -> list[str]:
        return [path for of_kind in zip(*self.files, strict=True) for path in of_kind if path]

    def state(self) -> str:
        """A hash that changes with the files' contents, or with how they are read."""
        parts = [part for path in self.paths() for part in parts_of(path)]
        contents = [recording.state_of(recording.Kind.FILE, part) for part in parts]
        return recording.digest((self.prices.name, self.adjust, contents))

    def dataset(self, cache_dir: Path | None) -> core.Dataset:
        scope.note_files(self.paths)
        dataset = core.Dataset()
        dataset.bar_minutes = self.bar_minutes
        dataset.prices = self.prices
        dataset.as_stored = self.as_stored
        dataset.accepted = set(self.accepted)
        if cache_dir is not None:
            dataset.cache_dir = cache_dir
        for symbol, files, listing in zip(self.canonical, self.files, self.listings, strict=True):
            bars, daily, former, former_daily = files
            dataset.add_symbol(symbol, bars, daily, *listing)
            if former or former_daily:
                dataset.set_former_files(former, former_daily)
        if self.actions is not None:
            dataset.set_actions(self.actions.rows)
            dataset.action_days = self.actions.days
        return dataset

    def part(self, lanes: range) -> Self:
        span = slice(lanes.start, lanes.stop)
        actions = self.actions
        if actions is not None:
            places = actions.rows[:, 0]
            rows = actions.rows[(places >= lanes.start) & (places < lanes.stop)]
            rows[:, 0] -= lanes.start
            actions = actions._replace(rows=rows)
        return replace(
            self,
            symbols=self.symbols[span],
            canonical=self.canonical[span],
            files=self.files[span],
            listings=self.listings[span],
            actions=actions,
        )

    def moved(self, places: Mapping[str, str]) -> Self:
        """`places` gives the new path of each of `paths()`."""
        files: Any = [tuple(path and places[path] for path in each) for each in self.files]
        return replace(self, files=files)


def set_sessions(dataset: core.Dataset, sessions: list[int]) -> None:
    """With no sessions, the built-in calendar stays."""
    if sessions:
        rulebook = core.Rulebook()
        rulebook.set_sessions(sessions)
        dataset.set_rulebook(rulebook)
