"""The errors, and the phrases that their messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from liushui._base.warnings import Notice


class Error(RuntimeError):
    """Base of liushui's errors. The message names what is wrong, and how to mend it."""

    __module__ = "liushui"


class DataError(Error):
    """The data shows that a result may well be wrong. Mend it, or pass `Data(accept=[code])`."""

    __module__ = "liushui"

    def __init__(self, message: str, kinds: "Iterable[Notice]" = ()) -> None:
        super().__init__(message)
        self.kinds = list(kinds)
        """A sentence for each kind of doubt."""

    @property
    def doubts(self) -> "pd.DataFrame":
        """`code, symbol, date, detail`: the first case of each kind, for each symbol."""
        import pandas as pd

        rows = [(kind.code, *case) for kind in self.kinds for case in kind.cases]
        frame = pd.DataFrame(rows, columns=["code", "symbol", "date", "detail"])
        return frame.assign(date=pd.to_datetime(frame["date"], format="ISO8601").dt.as_unit("ns"))


class MemoryLimitError(Error):
    """`memory_limit` is too small. `needed` is the least limit, in bytes, that is worth trying."""

    __module__ = "liushui"

    def __init__(self, message: str, needed: int = 0) -> None:
        super().__init__(message)
        self.needed = needed


def suggest(name: object, known: Iterable[str], cutoff: float = 0.6) -> str:
    """The end of an "unknown name" message."""
    near = get_close_matches(str(name), list(known), n=1, cutoff=cutoff)
    return f" Did you mean {near[0]!r}?" if near else ""


def choose(option: str, value: object, choices: Iterable[str]) -> str:
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise Error(f"{option} is {value!r}, but must be one of {listed}.")
    return value


@contextmanager
def failing_as(problem: str, *kinds: type[Exception], advice: str = "") -> Iterator[None]:
    """Turns an exception of these `kinds` into an `Error`: "problem: its message. advice"."""
    try:
        yield
    except kinds as error:
        raise Error(f"{problem}: {error}" + (f". {advice}" if advice else "")) from error


@contextmanager
def os_errors(problem: str = "", advice: str = "") -> Iterator[None]:
    """Turns an `OSError` into an `Error`. The default problem is that its file cannot be read."""
    try:
        yield
    except OSError as error:
        problem = problem or f"Cannot read {error.filename}"
        raise Error(f"{problem}: {error.strerror or error}. {advice}".rstrip()) from error
