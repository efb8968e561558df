"""`audit`: how much of a result rests on each rule and assumption."""

import copy
import io
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from liushui._backtest.backtest import Backtest
from liushui._backtest.rerun import Rerun
from liushui._base.errors import Error
from liushui._base.html_tables import compact_table
from liushui._base.native import core
from liushui._base.progress import Show, progress
from liushui._base.warnings import notice
from liushui._data.selection import Selection
from liushui._results.reportable import Reportable
from liushui._results.result import has_run
from liushui._trading import records
from liushui._trading.native_strategies import Signals
from liushui._trading.rules import CsvText, Rules, with_scaled_charges

_BASE, _DELAY, _CAPITAL = "as run", "a day's delay", "10x capital"
_CAPITAL_FACTOR = 10
_FIGURES = ("annual_return_pct", "sharpe_ratio", "max_drawdown_pct", "exposure_pct")
_DOUBLED_TABLES = {
    "stamp_duty": ("buy", "sell"),
    "transfer_fee": ("of_value", "per_share", "minimum"),
}


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Reportable):
    """What `audit` found."""

    name: str
    """The strategy's name."""
    table: pd.DataFrame
    """A row for each case. `change_pct` is its total return less that of the first, in points."""
    curves: pd.DataFrame
    """Sessions × cases: equity as a multiple of the initial cash."""
    warnings: list[str]

    def summary(self) -> None:
        """Print the table and the warnings."""
        print("\n".join([str(self), *(f"Warning: {warning}" for warning in self.warnings)]))

    def __repr__(self) -> str:
        figures = self.table.drop(columns="digest").rename_axis(None)
        return f"Audit of {self.name}\n{figures.to_string(float_format='{:,.2f}'.format)}"

    def _repr_html_(self) -> str:
        return compact_table(f"Audit of {self.name}", self.table.drop(columns="digest"))


def audit(backtest: Backtest, **run_options: Any) -> Audit:
    """Run a backtest again with each rule off, with doubled costs, a day late, and with 10x cash.

    Args:
        backtest: What to audit, whether it has been run or not.
        run_options: Those of `run`, but for `benchmark`. By default those of its last run.
    """
    rerun = Rerun(backtest, run_options)
    with progress() as show:
        selection = rerun.select(show)
        accounts = _run_cases(rerun, selection, show)
    table = _tabulate(accounts)
    curves = pd.DataFrame({case: _curve(account) for case, account in accounts.items()})
    warnings = accounts[_BASE].warnings() + _cautions(table)
    if has_run(backtest) and not run_options and backtest.digest != accounts[_BASE].digest:
        warnings.insert(0, notice("audit_changed"))
    return Audit(type(rerun.spec.strategy).__name__, table, curves, warnings)


def _run_cases(rerun: Rerun, selection: Selection, show: Show | None) -> dict[str, core.Account]:
    def play(case: str, **changes: Any) -> core.Account:
        labelled = None if show is None else lambda _, done, total: show(case, done, total)
        try:
            return rerun.play(selection, labelled, **changes)
        except Exception as error:
            error.add_note(f"in the audit's case {case!r}")
            raise

    base, given, strategy = play(_BASE), rerun.spec.chosen_rules(), rerun.spec.strategy
    accounts = {_BASE: base}
    for case, rules in _rule_cases(given).items():
        accounts[case] = base if rules == given else play(case, rules=rules)
    accounts[_DELAY] = play(_DELAY, wrap=lambda _: core.DelayedReplay(base))
    if isinstance(strategy, Signals):
        strategy = copy.copy(strategy)
        strategy.amount *= _CAPITAL_FACTOR
    cash = rerun.spec.options().cash * _CAPITAL_FACTOR
    accounts[_CAPITAL] = play(_CAPITAL, cash=cash, strategy=strategy)
    if play(_BASE).digest != base.digest:
        raise Error(
            "Two runs under the same rules differ, so no difference could be put down to a rule. "
            "Seed the strategy's random numbers, and keep its state on self, not in globals or "
            "on the class."
        )
    return accounts


def _rule_cases(rules: Rules) -> dict[str, Rules]:
    doubled_tables = (rules.tables or {}) | _doubled_tables(rules)
    return {
        "no price limits": replace(rules, price_limits=False),
        "no T+1": replace(rules, t_plus_one=False),
        "no lots": replace(rules, lots=False),
        "no costs": replace(with_scaled_charges(rules, 0), taxes=False),
        "no volume cap": replace(rules, volume_limit=None),
        "doubled costs": replace(with_scaled_charges(rules, 2), tables=doubled_tables),
    }


def _doubled_tables(rules: Rules) -> dict[str, str]:
    """The fee tables with doubled rates. Later rows win, so the built-in ones come first."""
    doubled: dict[str, str] = {}
    for name, columns in _DOUBLED_TABLES.items():
        texts = filter(None, [core.builtin_tables()[name], (rules.tables or {}).get(name)])
        rows = pd.concat(
            pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False) for text in texts
        ).fillna("")
        for column in columns:
            rows[column] = [cell and f"{2 * float(cell):.12f}" for cell in rows[column]]
        doubled[name] = CsvText(rows.to_csv(index=False, lineterminator="\n"))
    return doubled


def _tabulate(accounts: dict[str, core.Account]) -> pd.DataFrame:
    metrics = pd.DataFrame([dict(account.metrics()) for account in accounts.values()])
    metrics.index = pd.Index(list(accounts), name="case")
    returns = metrics["total_return_pct"]
    table = pd.DataFrame({"total_return_pct": returns, "change_pct": returns - returns[_BASE]})
    return table.join(metrics[list(_FIGURES)]).assign(
        total_trades=metrics["total_trades"].astype(int),
        digest=[account.digest for account in accounts.values()],
    )


def _curve(account: core.Account) -> "pd.Series[float]":
    totals = records.read_table(account, "results", []).set_index("date")["total"]
    return totals / dict(account.metrics())["initial_cash"]


def _cautions(table: pd.DataFrame) -> list[str]:
    exposure = table["exposure_pct"]
    if not table["total_trades"][_BASE]:
        return [notice("audit_no_trade")]
    if exposure[_CAPITAL] < exposure[_BASE] / 2:
        return [notice("audit_idle_cash", f"{exposure[_CAPITAL]:.0f}", f"{exposure[_BASE]:.0f}")]
    return []
