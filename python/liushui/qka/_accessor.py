"""QKA's `DataAccessor`, for scripts that keep rolling values of their own."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd


class DataAccessor:
    """Keeps the last `max_window` dates of whatever is pushed."""

    def __init__(self, max_window: int = 250) -> None:
        self._max_window = max_window
        self._rows: dict[str, dict[Hashable, dict[str, Any]]] = {}
        self._latest: dict[str, dict[str, Any]] = {}

    def push(self, date: Hashable, factor: str, data: Mapping[str, Any]) -> None:
        """Keep `data`, a value for each symbol, as `factor` on `date`."""
        rows = self._rows.setdefault(factor, {})
        rows.setdefault(date, {}).update(data)
        if len(rows) > self._max_window:
            del rows[next(iter(rows))]
        self._latest.setdefault(factor, {}).update(data)

    def get(self, factor: str) -> "pd.Series[Any]":
        """Each symbol's latest value of `factor`."""
        return pd.Series(self._latest.get(factor, {}))

    def history(self, factor: str, window: int = 20) -> pd.DataFrame:
        """The last `window` dates of `factor`, as dates × symbols."""
        rows = list(self._rows.get(factor, {}).items())[-window:]
        columns = list(self._latest.get(factor, {}))
        return pd.DataFrame([row for _, row in rows], [date for date, _ in rows], columns)

    def clear(self) -> None:
        """Forget all that was pushed."""
        self._rows.clear()
        self._latest.clear()
