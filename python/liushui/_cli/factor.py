"""The command that tests factors."""

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import liushui as ls
from liushui._cli.failures import failures_reported, refuse_unknown_options
from liushui._cli.report import LanguageOption

if TYPE_CHECKING:
    import pandas as pd

    from liushui._analysis import FactorStudy

app = typer.Typer()

_LIBRARIES = ("alpha101", "alpha158")


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


# A factor such as "-returns" starts as an option does.
@app.command(context_settings={"ignore_unknown_options": True})
def factor(
    factors: Annotated[
        list[str],
        typer.Argument(
            metavar="FACTOR...", help="An expression, NAME=EXPRESSION, alpha101 or alpha158."
        ),
    ],
    datadir: Annotated[Path, _option("DIR", "The folder of stored bars.")] = Path("datadir"),
    symbols: Annotated[str | None, _option("A,B", "By default, every stored stock.")] = None,
    source: Annotated[str | None, _option("NAME", "Whose bars, if several are stored.")] = None,
    period: Annotated[str, _option("P", "The length of a bar.")] = "1d",
    adjust: Annotated[str | None, _option("A", "bfq, qfq or hfq. By default, raw.")] = None,
    start_date: Annotated[str | None, _option("DATE", "The first signal.")] = None,
    end_date: Annotated[str | None, _option("DATE", "The last bar that is used.")] = None,
    horizons: Annotated[str, _option("N,N", "Holding periods, in bars.")] = "1,5,10,20",
    quantiles: Annotated[int, _option("N", "How many groups to sort symbols into.")] = 5,
    universe: Annotated[str | None, _option("EXPR", "A condition on what counts.")] = None,
    every: Annotated[str, _option("N|session", "Test each N-th bar, or a session's last.")] = "1",
    fill: Annotated[
        str, _option("PRICE", "Where returns start: next_open, next_close, next_vwap or close.")
    ] = "next_open",
    memory_limit: Annotated[str, _option("SIZE", "Such as 1GB.")] = "256MB",
    threads: Annotated[int | None, _option("N", "By default, one for each core.")] = None,
    report: Annotated[str | None, _option("HTML", "Write a report to this file or folder.")] = None,
    language: LanguageOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the tables as JSON.")] = False,
) -> None:
    """Test whether factors predict returns that could have been traded.

    Example:

    liushui factor "reversal=-close/delay(close,5)" --universe "not is_st" --horizons 1,5
    """
    refuse_unknown_options(factors)
    bars = [_count("--horizons", text) for text in _split(horizons)]
    spacing = every if every == "session" else _count("--every", every)
    with failures_reported():
        listed = None if symbols is None else _split(symbols)
        study = ls.analyze(
            ls.Data(listed, period, adjust, source, datadir=datadir),
            _name_factors(factors),
            start_date,
            end_date,
            horizons=bars,
            quantiles=quantiles,
            universe=universe,
            every=spacing,
            rules=ls.Rules(fill=fill),
            memory_limit=memory_limit,
            threads=threads,
        )
        if as_json:
            print(json.dumps(_describe(study), indent=2, allow_nan=False))
        else:
            study.summary()
        if report:
            page = study.report(None, report, language=language and language.value)
            print(f"Report: {page}", file=sys.stderr if as_json else sys.stdout)


def _split(text: str) -> list[str]:
    return re.findall(r"[^\s,，]+", text)


def _count(option: str, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a number of bars.", param_hint=option) from None


def _name_factors(arguments: list[str]) -> dict[str, str]:
    factors: dict[str, str] = {}
    for argument in arguments:
        if argument.lower() in _LIBRARIES:
            named = getattr(ls.factors, argument.lower())()
        elif match := re.fullmatch(r"\s*(\w+)\s*=(?!=)(.*)", argument, re.DOTALL):
            named = {match[1]: match[2].strip()}
        else:
            named = {argument: argument}
        for name, text in named.items():
            if factors.setdefault(name, text) != text:
                raise ls.Error(f"Two factors are named {name!r}. Rename one.")
    return factors


def _describe(study: "FactorStudy") -> dict[str, Any]:
    return {
        "settings": study.settings,
        "factors": study.factors,
        "table": _records(study.table),
        "by_quantile": _records(study.by_quantile.melt(value_name="excess", ignore_index=False)),
        "by_year": _records(study.by_year),
        "decay": _records(study.decay.melt(value_name="rank_ic", ignore_index=False)),
        "warnings": study.warnings,
    }


def _records(table: "pd.DataFrame") -> list[Any]:
    rows = table.reset_index()
    return rows.astype(object).where(rows.notna(), None).to_dict("records")
