"""Alpha101: fills the caller's fields into the formulas."""

from string import Template

from liushui._base.errors import Error, choose
from liushui.factors._alpha101_formulas import FORMULAS
from liushui.factors._operands import operand

_ADV_LENGTHS = (5, 10, 15, 20, 30, 40, 50, 60, 81, 120, 150, 180)


def alpha101(
    *,
    industry: str | None = None,
    sector: str | None = None,
    subindustry: str | None = None,
    market_value: str | None = None,
    vwap: str = "vwap",
    adv: str = "volume",
) -> dict[str, str]:
    """The factors of Kakushadze's "101 Formulaic Alphas", named `alpha001` to `alpha101`.

    Returns a dict from each name to its expression. 82 of the factors need only bars.

    Args:
        industry: The name of a table or field of industries. Giving it adds 18 factors.
        sector, subindustry: The coarser and the finer grouping. Both default to `industry`.
        market_value: A table, field or expression of market values. Giving it adds `alpha056`.
        vwap: An expression to use for the field `vwap`, which adjusted prices cannot give.
        adv: What the paper's average daily volumes average: `"volume"` or `"amount"`.

    Example:
        >>> ls.factors.alpha101()["alpha006"]
        '-ts_corr(open, volume, 10)'
    """
    if industry is None and (sector is not None or subindustry is not None):
        raise Error("sector= and subindustry= need industry= too. One table may serve for all.")
    optional = {
        "industry": industry,
        "sector": industry if sector is None else sector,
        "subindustry": industry if subindustry is None else subindustry,
        "market_value": market_value,
    }
    fields = {name: operand(name, text) for name, text in optional.items() if text is not None}
    fields["vwap"] = operand("vwap", vwap)
    fields["traded"] = choose("adv", adv, ("volume", "amount"))
    fields |= {f"adv{n}": f"ts_mean({adv}, {n})" for n in _ADV_LENGTHS}
    templates = {f"alpha{number:03d}": Template(text) for number, text in FORMULAS.items()}
    return {
        name: template.substitute(fields)
        for name, template in templates.items()
        if set(template.get_identifiers()) <= set(fields)
    }
