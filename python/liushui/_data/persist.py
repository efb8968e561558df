"""What a `Data` has persisted."""

from collections.abc import Callable
from typing import Any, Self

from liushui._base.native import core


class Persistence:
    """Copies of a `Data` share it. Another process gets only what is on disk."""

    def __init__(self, kept: core.Persisted | None = None) -> None:
        self._kept = kept

    def attach(self, dataset: core.Dataset) -> None:
        if self._kept is not None:
            self._kept.attach(dataset)

    def release(self) -> None:
        if self._kept is not None:
            self._kept.remove_files()
        self._kept = None

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        kept = self._kept
        return _on_disk, (kept.indicators if kept is not None and kept.uses_disk else None,)


def _on_disk(indicators: dict[str, str] | None) -> Persistence:
    return Persistence(None if indicators is None else core.Persisted(indicators))
