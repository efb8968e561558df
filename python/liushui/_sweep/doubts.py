"""Gathers the doubts and warnings of many trials, each kind once."""

from collections import Counter
from collections.abc import Iterable, Mapping

from liushui._base.doubts import DOUBTS
from liushui._base.errors import DataError
from liushui._base.native import core
from liushui._base.warnings import Case, Notice
from liushui._sweep.outcome import TrialOutcome


def is_doubt(warning: str) -> bool:
    return isinstance(warning, Notice) and warning.code in DOUBTS


def merge_warnings(warnings: Iterable[str]) -> list[str]:
    """Gives each kind once. Cases differ by trial, so only a doubt keeps the most that one had."""
    counts = Counter(warnings)
    kinds: dict[object, list[str]] = {}
    for text in counts:
        kind = (text.code, text.arguments) if isinstance(text, Notice) and text.total else text
        kinds.setdefault(kind, []).append(text)
    return [_merge_kind(forms, sum(counts[text] for text in forms)) for forms in kinds.values()]


def _merge_kind(forms: list[str], trials: int) -> str:
    notices = [form for form in forms if isinstance(form, Notice)]
    if len(notices) < 2:
        return forms[0]
    shown = max(notices, key=lambda form: form.total)
    text, total, cases = str(shown), shown.total, shown.cases
    if not is_doubt(shown):
        text, total, cases = core.word_warning((shown.code, shown.arguments, 0, [])), 0, ()
    return Notice(f"{text} (in {trials} trials)", shown.code, shown.arguments, total, cases)


def merge_doubts(doubted: Mapping[int, TrialOutcome], heading: str) -> DataError:
    """Lists each kind of doubt that any trial met, with its earliest case for each symbol."""
    cases: dict[tuple[str, tuple[str, ...]], dict[str, Case]] = {}
    from_user: dict[str, list[Notice]] = {}  # raised by the user's code, in its own words
    for _, outcome in sorted(doubted.items()):
        kinds = outcome.doubts or []
        if not kinds or not all(map(is_doubt, kinds)):
            from_user.setdefault(outcome.error, [kind for kind in kinds if not is_doubt(kind)])
        for kind in filter(is_doubt, kinds):
            by_symbol = cases.setdefault((kind.code, kind.arguments), {})
            for case in kind.cases:
                by_symbol[case.subject] = min(case, by_symbol.get(case.subject, case))
    texts, merged = [heading, *list(from_user)[:1]], []
    if cases:
        error = core.data_error(
            [
                (*kind, len(found), sorted(found.values(), key=lambda case: (case.date, case)))
                for kind, found in cases.items()
            ]
        )
        assert isinstance(error, DataError)
        texts, merged = [*texts, str(error)], error.kinds
    others = dict.fromkeys(kind for kinds in from_user.values() for kind in kinds)
    return DataError("\n".join(texts), [*merged, *others])
