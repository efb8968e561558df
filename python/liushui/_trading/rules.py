"""`Rules`: how orders become fills."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from liushui._base.arguments import real_number
from liushui._base.errors import Error, choose, suggest
from liushui._base.native import core
from liushui._tabular.user_table import TableLike, UserTable, read_table
from liushui._trading.slippage import Slippage, read_slippage, scaled_slippage, set_slippage

_COMMISSION = ("commission_rate", "min_commission")
_SWITCHES = ("t_plus_one", "price_limits", "lots", "taxes")
_IGNORED_COLUMNS = ("", "unnamed: 0", "note", "notes", "remark", "remarks", "comment", "备注")
_NO_FRICTION: dict[str, Any] = (
    {"volume_limit": None, "slippage": 0.0}
    | dict.fromkeys(_COMMISSION, 0.0)
    | dict.fromkeys(_SWITCHES, False)
)


@dataclass(frozen=True)
class Rules:
    """The exchanges' rules, by board and by date, and a common broker's charges.

    `slippage` is a share of the price, `ticks(n)`, or a dict of those by kind: "stock", "fund",
    "bond_fund" and "money_fund". The last two slip one tick in place of a share, unless named.
    `taxes` covers stamp duty, transfer fee and dividend tax. `tables` adds rows to the built-in
    rule tables: a folder of CSV files, or a dict from table names to frames or files.
    `named_prices` lets `broker.buy` and `sell` name a price other than the latest.
    `risk_free` is the yearly rate in the Sharpe and Sortino ratios and in alpha.
    """

    commission_rate: float = 0.00025
    min_commission: float = 5
    slippage: Slippage = 0.001
    volume_limit: float | None = 0.25
    fill: str = "next_open"
    limit_fill: str = "never"
    t_plus_one: bool = True
    price_limits: bool = True
    lots: bool = True
    taxes: bool = True
    delisting: str = "last_price"
    rights: str = "subscribe"
    _: KW_ONLY
    tables: Any = None
    named_prices: bool = False
    risk_free: float = 0.03
    _qka_stamp_duty: float | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        # Read now and kept as text, so that the rules stay what they were when the files change.
        object.__setattr__(self, "tables", _read_rule_tables(self.tables))
        object.__setattr__(self, "slippage", read_slippage(self.slippage))
        self._native([])

    @classmethod
    def frictionless(cls, **overrides: Any) -> "Rules":
        """No cost, volume cap, price limit, lot or T+1, but for the overrides."""
        if isinstance(by_kind := read_slippage(overrides.get("slippage", 0.0)), Mapping):
            overrides["slippage"] = {"stock": 0.0, "fund": 0.0, **by_kind}
        return cls(**(_NO_FRICTION | overrides))

    @classmethod
    def qka(
        cls,
        commission_rate: float = 0.00025,
        stamp_duty_rate: float = 0.0005,
        slippage: float = 0.001,
    ) -> "Rules":
        """QKA's costs and metrics: `broker.buy` and `sell` fill at any price and size."""
        return cls.frictionless(
            commission_rate=commission_rate,
            min_commission=5 if commission_rate else 0,
            slippage=slippage,
            named_prices=True,
            _qka_stamp_duty=real_number("stamp_duty_rate", stamp_duty_rate),
        )

    def _native(self, sessions: list[int]) -> core.Rules:
        rules = core.Rules()
        for name in (*_COMMISSION, "risk_free"):
            setattr(rules, name, real_number(name, getattr(self, name)))
        set_slippage(rules, self.slippage)
        for name in (*_SWITCHES, "named_prices"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise Error(f"{name} is {value!r}, but must be True or False.")
            setattr(rules, name, bool(value))
        cap = self.volume_limit
        rules.volume_limit = None if cap is None else real_number("volume_limit", cap)
        rules.fill = core.FillTiming[choose("fill", self.fill, core.FillTiming.__members__)]
        rules.limit_fill = core.LimitFill[
            choose("limit_fill", self.limit_fill, core.LimitFill.__members__)
        ]
        delisting = choose("delisting", self.delisting, ["last_price", "write_off"])
        rules.write_off_delisted = delisting == "write_off"
        rules.subscribe_rights = (
            choose("rights", self.rights, ["subscribe", "decline"]) == "subscribe"
        )
        if self._qka_stamp_duty is not None:
            rules.like_qka, rules.qka_stamp_duty = True, self._qka_stamp_duty
        rules.validate()
        rules.set_rulebook(self._rulebook(sessions))
        return rules

    def _scaled_slippage(self, factor: float) -> Slippage:
        return scaled_slippage(self._native([]), factor)

    def _rulebook(self, sessions: list[int]) -> core.Rulebook:
        rulebook = core.Rulebook()
        rulebook.set_sessions(sessions)
        for name, text in (self.tables or {}).items():
            rulebook.extend(name, text)
        return rulebook

    def _describe(self) -> dict[str, Any]:
        described = {name.lstrip("_"): value for name, value in dataclasses.asdict(self).items()}
        return {name: v.item() if isinstance(v, np.generic) else v for name, v in described.items()}


class CsvText(str):
    """A table that has been read already."""


def _read_rule_tables(tables: Any) -> dict[str, str] | None:
    if tables is None:
        return None
    if isinstance(tables, str | os.PathLike):
        folder = Path(tables).expanduser()
        tables = {file.stem.lower(): file for file in sorted(folder.glob("[!.]*.[cC][sS][vV]"))}
        if not tables:
            raise Error(f"{folder} is not a folder of rule tables such as limits.csv.")
    if not isinstance(tables, Mapping):
        raise Error("tables must be a folder, or a dict from table names to frames or files.")
    return {name: _read_rule_table(name, table) for name, table in tables.items()}


def _read_rule_table(name: str, table: TableLike) -> CsvText:
    if isinstance(table, CsvText):
        return table
    builtin = core.builtin_tables()
    if name not in builtin:
        raise Error(
            f"Unknown rule table {name!r}.{suggest(name, builtin)} Known: {', '.join(builtin)}."
        )
    rows = read_table(table, f"Rule table {name!r}", builtin[name].splitlines()[0].split(","))
    columns = [column for column in rows.frame.columns if column not in _IGNORED_COLUMNS]
    lines = [columns, *zip(*(_cells(rows, column) for column in columns), strict=True)]
    for cell in (cell for line in lines for cell in line):
        if "," in cell or "\n" in cell:
            raise Error(f"{rows.name} holds {cell!r}. Write numbers as 1234.5.")
    return CsvText("\n".join(",".join(line) for line in lines))


def _cells(table: UserTable, column: str) -> list[str]:
    if column in ("from", "to"):
        return [
            "" if np.isnan(day) else str(np.datetime64(int(day), "D")) for day in table.days(column)
        ]
    texts = table.texts(column)
    return [text.upper() if column == "exchange" else text.lower() for text in texts]
