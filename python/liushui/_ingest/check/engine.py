"""What the engine itself finds in a file: the doubts and the warnings that a run would meet."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from liushui._base.clock import DAY
from liushui._base.native import core
from liushui._datadir.columns import DAY_NS
from liushui._ingest.check.subject import Finding, Subject

# A code that is not here is its own kind.
_KINDS = {
    "impossible_move": "jump",
    "adjusted_as_raw": "adjusted",
    "bars_end": "stale",
    "action_overruled": "action",
    "rising_ex_date": "preclose",
}
# Missing rows are reported as gaps. The others are not faults.
_PASSED_OVER = ("rows_missing", "ex_date_after_gap", "loss_booked", "ex_dates_assumed")
_SENTENCES = {code: text for code, text, _ in core.warning_kinds()}


def findings(subject: Subject, inspection: core.Inspection) -> Iterator[Finding]:
    found = [own for own in inspection.findings if own.code not in _PASSED_OVER]
    if any(own.code == "subtractive_prices" for own in found):
        found = [own for own in found if own.code != "impossible_move"]  # each would be a symptom
    for own in found:
        days = own.first // DAY, own.last // DAY
        bars = np.searchsorted(subject.days, days[1], "right") - np.searchsorted(
            subject.days, days[0]
        )
        kind = "preclose" if own.is_about_basis else _KINDS.get(own.code, own.code)
        sentence = _SENTENCES[own.code].split(". ")[0].removesuffix(".")
        detail = f"{sentence} ({own.detail})" if own.detail else sentence
        yield Finding(kind, days[0] * DAY_NS, max(int(bars), 1), detail, own.code)


def days_after_lost_rows(inspection: core.Inspection | None) -> NDArray[np.int64]:
    found = inspection.findings if inspection else []
    return np.array([own.first // DAY for own in found if own.code == "rows_missing"], np.int64)
