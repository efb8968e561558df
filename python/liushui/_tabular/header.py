"""Finds a table's header among the first lines of a file."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

SEARCH_LINES = 40

_SEPARATORS = ",\t;| "
_VALUE = re.compile(r"""["'=]*([-+]?\.?\d|[A-Za-z]{2,4}[.#]?\d{6}|[A-Za-z]{3,9}\.? \d+,? \d{4})""")


@dataclass(frozen=True)
class Header:
    names: list[str]
    """The column names, which are numbers from 1 if the file has no header."""
    title: list[str]
    """The lines above the header."""
    body: int
    """The number of lines before the first row."""
    separator: str = ","
    cells: int = 0
    """The number of cells in the first row, which may end in spare separators."""
    is_known: bool = False
    is_absent: bool = False


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def is_remark(cells: Sequence[str]) -> bool:
    """Whether no cell starts like a number, a date or a symbol."""
    return not any(map(_VALUE.match, cells))


def find_header(lines: list[str], is_known: Callable[[str], bool]) -> Header:
    """The header is the line in which `is_known` accepts the most names."""
    lines = [line[:100_000] for line in lines]
    best, place, separator = (0, False, 0), 0, ","
    for number, line in enumerate(lines):
        if best[0] > 1 and _VALUE.match(line) and re.search("[,\t;|]", line):
            break
        for mark in [mark for mark in _SEPARATORS if mark in line] or ",":
            cells = split(line, mark)
            # A title may well hold the words "date" and "close", with spaces between.
            count = len(set(filter(is_known, cells)))
            score = (min(count, 2), mark != " ", count)
            if score > best and count > (len(cells) // 2 if mark == " " else 0):
                best, place, separator = score, number, mark
    if best[0]:
        return _header_at(lines, place, separator, is_known=True)
    return _by_shape(lines)


def _header_at(lines: list[str], place: int, separator: str, *, is_known: bool) -> Header:
    names, title, body = split(lines[place], separator), lines[:place], place + 1
    while not names[-1]:
        names.pop()
    # yfinance puts the symbol on a second header line.
    if body < len(lines) and lines[body].lower().startswith("ticker"):
        title, body = [*title, lines[body]], body + 1
    if body < len(lines) and re.match(rf"{re.escape(separator)}\D*$", lines[body]):
        body += 1  # a line of units
    row = next((line for line in lines[body:] if re.search(r"\d", line)), lines[place])
    if len(split(row, separator)) == 1:  # TongDaXin's header has tabs, whatever its rows have
        fitting = [mark for mark in _SEPARATORS if len(split(row, mark)) == len(names)]
        separator = fitting[0] if fitting and len(names) > 1 else separator
    return Header(names, title, body, separator, len(split(row, separator)), is_known)


def _by_shape(lines: list[str]) -> Header:
    """The rows start at the first line that is mostly values."""
    for number, line in enumerate(lines):
        separator = next((mark for mark in "\t;|," if mark in line), " ")
        cells = split(line, separator)
        filled = [cell for cell in cells if cell]
        if 2 * sum(bool(_VALUE.match(cell)) for cell in filled) <= len(filled):
            continue
        separator = "," if len(cells) == 1 else separator
        above = split(lines[number - 1], separator) if number else []
        if len(above) == len(cells) > 1 and all(above[1:]) and is_remark(above):
            return _header_at(lines, number - 1, separator, is_known=False)
        width = max(place for place, cell in enumerate(cells, 1) if cell)
        if len(cells) > width and len(filled) < 4:  # an open end, as in a list of members
            width = min(len(cells), 3) if width == 2 else width
        names = [str(place + 1) for place in range(width)]
        return Header(names, lines[:number], number, separator, len(cells), is_absent=True)
    return Header([], lines, len(lines), is_absent=True)
