"""`audit`: how much of a result rests on each rule and assumption."""

import copy
import dataclasses
import io
from dataclasses import dataclass
from typing import Any

import pandas as pd

from liushui._backtest.backtest import Backtest
from liushui._backtest.rerun import Rerun
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._base.progress import Show, progress
from liushui._base.warnings import notice
from liushui._data.data import Selection
from liushui._results.reportable import Reportable
from liushui._trading import records
from liushui._trading.native_strategies import Signals
from liushui._trading.rules import CsvText, Rules

_BASE, _DELAY, _CAPITAL = "as run", "a day's delay", "10x capital"
_CAPITAL_FACTOR = 10
_FIGURES = ("annual_return_pct", "sharpe_ratio", "max_drawdown_pct", "exposure_pct")
_DOUBLED_TABLES = {
    "stamp_duty": ("buy", "sell"),
    "transfer_fee": ("of_value", "per_share", "minimum"),
}


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Reportable):
    _page_writer = "write_audit_page"

    name: str
    """The strategy's."""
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
        from liushui._base.html_tables import compact_table

        return compact_table(f"Audit of {self.name}", self.table.drop(columns="digest"))


def audit(backtest: Backtest, **run_options: Any) -> Audit:
    """Run a backtest again with each rule off, with doubled costs, a day late, and with 10x cash.

    `run_options` are those of `run`, but for `benchmark`. They default to the backtest's own, if
    it has been run.
    """
    rerun = Rerun(backtest, run_options)
    with progress() as show:
        selection = rerun.select(show)
        accounts = _play_cases(rerun, selection, show)
    table = _tabulate(accounts)
    curves = pd.DataFrame({case: _curve(account) for case, account in accounts.items()})
    warnings = accounts[_BASE].warnings() + _cautions(table)
    if backtest._has_run and not run_options and backtest.digest != accounts[_BASE].digest:
        warnings.insert(0, notice("audit_changed"))
    return Audit(type(rerun.strategy).__name__, table, curves, warnings)


def _play_cases(rerun: Rerun, selection: Selection, show: Show | None) -> dict[str, core.Account]:
    options = rerun.options()

    def play(case: str, options: core.Options = options, **changes: Any) -> core.Account:
        labelled = None if show is None else lambda _, done, total: show(case, done, total)
        try:
            return rerun.play(selection, options, labelled, **changes)
        except Exception as error:
            error.add_note(f"in the audit's case {case!r}")
            raise

    base = play(_BASE)
    accounts = {_BASE: base}
    for case, rules in _rule_cases(rerun.rules).items():
        accounts[case] = base if rules == rerun.rules else play(case, rules=rules)
    native_rules = rerun.rules._native(rerun.data._sessions())
    accounts[_DELAY] = core.run_native(
        selection.dataset, core.Follower(base), native_rules, options, show
    )
    larger = copy.copy(rerun.strategy) if isinstance(rerun.strategy, Signals) else None
    if larger is not None:
        larger.amount *= _CAPITAL_FACTOR
    richer = rerun.options(cash=options.cash * _CAPITAL_FACTOR)
    accounts[_CAPITAL] = play(_CAPITAL, richer, strategy=larger)
    if play(_BASE).digest != base.digest:
        raise Error(
            "Two runs under the same rules differ, so no difference could be put down to a rule. "
            "Seed the strategy's random numbers, and keep its state on self, not in globals or "
            "on the class."
        )
    return accounts


def _rule_cases(rules: Rules) -> dict[str, Rules]:
    def stamp_duty(factor: int) -> float | None:
        return None if rules._qka_stamp_duty is None else rules._qka_stamp_duty * factor

    def costs(factor: int) -> dict[str, Any]:
        names = ("commission_rate", "min_commission")
        scaled = {name: getattr(rules, name) * factor for name in names}
        return scaled | {
            "slippage": rules._scaled_slippage(factor),
            "_qka_stamp_duty": stamp_duty(factor),
        }

    changes: dict[str, dict[str, Any]] = {
        "no price limits": {"price_limits": False},
        "no T+1": {"t_plus_one": False},
        "no lots": {"lots": False},
        "no costs": costs(0) | {"taxes": False},
        "no volume cap": {"volume_limit": None},
        "doubled costs": costs(2) | {"tables": (rules.tables or {}) | _doubled_tables(rules)},
    }
    return {case: dataclasses.replace(rules, **own) for case, own in changes.items()}


def _doubled_tables(rules: Rules) -> dict[str, str]:
    """Later rows win, so every row is given again, the built-in ones first."""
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
