"""`Error`, and the phrases that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class Error(RuntimeError):
    """Base of liushui's errors. The message names what is wrong, and how to mend it."""

    __module__ = "liushui"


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
