"""Works out which security rows belong to."""

import datetime as dt
import functools
import re
from collections.abc import Collection, Iterable

from liushui._base.clock import DAY
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._datadir.files import safe_name
from liushui._ingest.importer.options import Options
from liushui._tabular.dates import Times
from liushui._tabular.user_table import restore_zeros

_EXCHANGE = "xshg|xshe|xbei|shse|szse|bjse|sse|bse|sh|sz|bj|ss|csi"
_IN_NAME = re.compile(
    rf"(?:(?<![a-z])({_EXCHANGE})[.#_-]?)?(?<!\d)(\d{{6}})(?!\d)(?:[._-]?({_EXCHANGE})(?![a-z]))?",
    re.IGNORECASE,
)
# China Securities Index gives its total-return indices, among others, a letter.
_LETTERED_INDEX = re.compile(
    r"(?<![a-z\d])(?:h\d{5}(?![a-z\d])|(?:[a-z]\d{5}|\d{6}[a-z]+\d*)(?=[._-]csi(?![a-z])))",
    re.IGNORECASE,
)
# After a date, 153000 is the time of saving and no fund.
_SAVED_AT = re.compile(r"(?<!\d)20\d\d-?\d\d-?\d\d[-_ T]1\d[0-5]\d[0-5]\d(?![\d.]*[SB][HZJ]|\d)")
# Six digits in a name may also be a month, such as 202401.
_LIKELY_CODE = re.compile(
    r"00[0-3]|30[0-2]|399|60[0135]|68[89]|5[0-3568]|1[568]|1[12]|43|8[379]|9[02]0|93[0-2]|98"
)
_SECURITY = re.compile(
    r"(000|5[0-3568]|60[0135]|68[89]|11[0138]|900)\d+\.SH"
    r"|(00[0-3]|30[0-2]|399|1[568]|12[3-8]|20|98)\d+\.SZ|\d+\.BJ|\w+\.CSI"
)
_DAYS_TO_EXPORT = 9  # after the last bar: the longest holidays
_RULEBOOK = core.Rulebook()


@functools.lru_cache(maxsize=1 << 15)
def spelling(text: str) -> str:
    """Without a spreadsheet's damage. It stays bare if the exchange is not given."""
    text = re.sub(r"^(\d{1,3})[., ](\d{3})$", r"\1\2", text.strip("='\" \t"))
    text = restore_zeros(re.sub(r"^(\d+)[.,]00?$", r"\1", text))
    return text if is_bare(text) else canonical(text)


@functools.lru_cache(maxsize=1 << 15)
def in_cell(text: str) -> str:
    """A name or a total in the symbol column must not become a stock."""
    symbol = spelling(text)
    is_hong_kong = re.fullmatch(r"0\d{4}", text)  # a code that lost zeros has lost them all
    if is_hong_kong or not re.fullmatch(r"\d{6}|[A-Z]*\d+\.[A-Z]+|\w+\.CSI", symbol):
        raise Error(f"Its symbol column holds {text!r}, which is not a code such as 600000.SH.")
    return symbol


@functools.lru_cache(maxsize=1 << 15)
def canonical(text: str) -> str:
    symbol: str = core.canonical_symbol(text)
    return safe_name("symbol", symbol.upper() if re.fullmatch(r"\w+\.\w+", symbol) else symbol)


def is_bare(text: str) -> bool:
    return len(text) == 6 and text.isdigit()


def is_security(symbol: str) -> bool:
    """A stock, fund, convertible or exchange index, rather than a bond or a vendor's own index."""
    return _SECURITY.fullmatch(symbol) is not None


@functools.lru_cache(maxsize=1 << 15)
def board_of(symbol: str) -> str:
    return str(_RULEBOOK.board(symbol))


def named_in(names: Iterable[str], dates: Collection[str] = ()) -> str | None:
    """The symbol in the first of these names that holds exactly one.

    Digits among `dates` count only with an exchange that has such a security.
    """
    for name in names:
        rest = _SAVED_AT.sub(" ", _LETTERED_INDEX.sub(" ", name))
        found = {
            spelling(f"{code}.{before or after}" if before or after else code)
            for before, code, after in _IN_NAME.findall(rest)
            if before or after or _LIKELY_CODE.match(code)
        }
        found |= {canonical(f"{code}.CSI") for code in _LETTERED_INDEX.findall(name)}
        found = {text for text in found if text[:6] not in dates or is_security(text)}
        if len(found) == 1:
            return found.pop()
    return None


def dates_as_codes(times: Times) -> frozenset[str]:
    """How a name may date these bars in six digits: by their first day, last day or month."""
    return _dates_as_codes(int(times.min() // DAY), int(times.max() // DAY))


@functools.lru_cache(maxsize=1 << 10)
def _dates_as_codes(first: int, last: int) -> frozenset[str]:
    numbers = (first, *range(last, last + _DAYS_TO_EXPORT + 1))
    days = [dt.date(1970, 1, 1) + dt.timedelta(number) for number in numbers]
    # The year 2000 is left out: 000625 is far more likely a stock.
    return frozenset(
        f"{day:{form}}" for day in days for form in ("%y%m%d", "%Y%m") if day.year > 2000
    )


def settle(inside: str | None, by_name: str | None, options: Options) -> str:
    """The symbol of a file that holds one. Its content counts for more than its name."""
    if options.symbol is not None:
        given = spelling(options.symbol)
        own = inside or (None if options.is_one_file else by_name)
        if own and own != given and not (own[:6] == given[:6] and (is_bare(own) or is_bare(given))):
            raise Error(f"It holds {own}, but --symbol says {given}. Leave the option out.")
        return own if own and is_bare(given) else given
    if inside and not (is_bare(inside) and by_name and by_name[:6] == inside):
        return inside
    if by_name is None:
        raise Error("Neither the file nor its name says which symbol it holds. Pass --symbol.")
    return by_name
