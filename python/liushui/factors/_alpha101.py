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

    82 need only bars. Naming an `industry` table adds 18, and a `market_value` field one more.
    The coarser `sector` and the finer `subindustry` default to `industry`. `vwap` replaces that
    field, which adjusted prices cannot give. `adv` is what the average daily volume averages:
    `"volume"` or `"amount"`.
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
