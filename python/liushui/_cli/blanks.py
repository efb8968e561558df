"""Fills the blanks, such as `{days}`, in a run file's expressions."""

import re
from collections.abc import Mapping
from typing import Any

import liushui as ls

BLANK = re.compile(r"\{(\w+)\}")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'|`[^`]*`")
_OPERAND_FOLLOWS = re.compile(r"(?:^|[-+*/<>=&|~(,]|\b(?:and|or|not)\s)\s*$")
_OPERAND_ENDS = re.compile(r"\s*(?:$|[-+*/<>=!&|),])|\s+(?:and|or)\b")
_OPENS = re.compile(r"(?:^|[(,])\s*$")
_CLOSES = re.compile(r"\s*(?:$|[),])")
_ONE_TOKEN = re.compile(r"[\w.]+")
_WHOLE_OPERAND = re.compile(r"[-\w.(`~].*[\w.)`\"']", re.DOTALL)


def fill_blanks(text: str, values: Mapping[str, Any]) -> str:
    """Fills each blank. A sum beside an operator is bracketed, so `{x} * 2` doubles all of it."""

    def value_of(blank: re.Match[str]) -> str:
        if blank[1] not in values:
            raise ls.Error(f"{blank[0]} has no value. Give it one under [parameters].")
        value = str(values[blank[1]])
        is_compound = _WHOLE_OPERAND.fullmatch(value.strip()) and not _ONE_TOKEN.fullmatch(value)
        return f"({value})" if is_compound and _is_operand(blank) else value

    return BLANK.sub(value_of, text)


def _is_operand(blank: re.Match[str]) -> bool:
    """Whether the blank stands beside an operator, and is no part of a name or a quoted text."""
    text, start = blank.string, blank.start()
    before, after = text[:start], text[blank.end() :]
    if any(quoted.start() < start < quoted.end() for quoted in _QUOTED.finditer(text)):
        return False
    if _OPENS.search(before) and _CLOSES.match(after):
        return False  # it is a whole argument, or several
    return bool(_OPERAND_FOLLOWS.search(before) and _OPERAND_ENDS.match(after))
