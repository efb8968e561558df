"""Warnings that keep their code and their parts, so that nothing has to parse a sentence.

The engine words its own in English. Those raised in Python are worded in the TOML files here.
"""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, Self

CASES_SHOWN = 5


class Case(NamedTuple):
    """One instance of what a warning is about. Each part may be empty."""

    subject: str
    """A symbol, or whatever else the case is about."""
    date: str = ""
    detail: str = ""


class Notice(str):
    """A warning in English. `cases` are the first few of `total`; of a doubt, all of them."""

    code: str
    arguments: tuple[str, ...]
    total: int
    cases: tuple[Case, ...]

    def __new__(
        cls,
        text: str,
        code: str = "",
        arguments: Iterable[str] = (),
        total: int = 0,
        cases: Iterable[Iterable[str]] = (),
    ) -> Self:
        self = super().__new__(cls, text)
        self.code, self.arguments, self.total = code, tuple(arguments), total
        self.cases = tuple(Case(*case) for case in cases)
        return self


def notice(code: str, *arguments: object) -> Notice:
    """A warning of Python's. An argument that is itself a `Notice` is translated with it."""
    texts = [part if isinstance(part, str) else str(part) for part in arguments]
    return Notice(wordings()[code]["en"].format(*texts), code, texts)


def parts_of(text: str) -> dict[str, Any] | None:
    """What JSON must hold beside the sentence, for `restored` to give the `Notice` back."""
    if not isinstance(text, Notice):
        return None
    return {
        "code": text.code,
        "arguments": [[part, parts_of(part)] for part in text.arguments],
        "total": text.total,
        "cases": text.cases[:CASES_SHOWN],
    }


def restored(text: str, parts: Mapping[str, Any] | None) -> str:
    """The `Notice` that was saved, or just its sentence if its parts are missing or damaged."""
    try:
        if parts is not None:
            arguments = [restored(str(part), inner) for part, inner in parts["arguments"]]
            cases = [map(str, case) for case in parts["cases"]]
            return Notice(text, str(parts["code"]), arguments, int(parts["total"]), cases)
    except (KeyError, TypeError, ValueError):
        pass
    return text


@cache
def wordings() -> dict[str, dict[str, str]]:
    """The wordings by code, then by language. The engine keeps the English of its own."""
    found = {}
    for file in files(__name__).iterdir():
        if file.name.endswith(".toml"):
            for code, entry in tomllib.loads(file.read_text("utf-8")).items():
                is_pair = isinstance(entry, list)
                found[code] = {"en": entry[0], "zh": entry[1]} if is_pair else {"zh": entry}
    return found
