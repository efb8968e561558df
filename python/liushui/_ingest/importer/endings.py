"""Notices a text file that was cut inside its last number, which still reads as a number."""

import os
import re
from pathlib import Path

_TAIL_BYTES = 4096
_LEAST_ROWS = 5
_NUMBER = re.compile(r"-?(\d*)(?:[.,](\d*))?")


def cut_warning(path: Path, separator: str) -> str:
    """Many whole files lack the last line end too, so the cell must also look short."""
    with open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        tail = file.read().replace(b"\0", b"")  # which leaves the digits of UTF-16 as ASCII
    if tail.endswith((b"\n", b"\r")):
        return ""
    rows = re.split(r"[\r\n]+", tail.decode("ascii", "replace"))[1:]
    cells = [re.split(r"[ \t]" if separator == " " else re.escape(separator), row) for row in rows]
    numbers = [_NUMBER.fullmatch(row[-1].strip().lstrip('"').removesuffix('"')) for row in cells]
    earlier = [number for number in numbers[:-1] if number and number[0]]
    if len(earlier) < _LEAST_ROWS or not (last := numbers[-1]) or len(cells[-1]) < len(cells[-2]):
        return ""
    is_always_filled = len(earlier) == len(rows) - 1
    if rows[-1].endswith('"') or not (_is_short(last, earlier) if last[0] else is_always_filled):
        return ""
    return (
        f"It ends in {last[0]!r} with no line end, and the rows above have more digits there. If "
        "it was cut short, that cell is wrong: export the file and import it again."
    )


def _is_short(last: re.Match[str], earlier: list[re.Match[str]]) -> bool:
    if last[2] == "" or (last[2] is None and len(last[1]) < min(len(each[1]) for each in earlier)):
        return True
    decimals = [each[2] or "" for each in earlier]
    if last[2] is None and all(decimals) and any(text.endswith("0") for text in decimals):
        return True  # this writer never drops the point
    is_padded = len(set(map(len, decimals))) == 1 and any(text[1:][-1:] == "0" for text in decimals)
    return is_padded and len(last[2] or "") < len(decimals[0])
