"""The books of the reference account: cash, lots, receivables and corporate actions."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise

import reference_rules as law
from reference_rules import ZERO, fen


@dataclass
class Lot:
    shares: int
    bought: date
    income: list = field(default_factory=list)
    """For each dividend on these shares: its record date, taxable yuan and tax withheld."""


class Ledger:
    def __init__(self, rules, cash):
        self.rules = rules
        self.cash = law.exact(cash)
        self.day = None
        self.lots = defaultdict(list)
        self.locked = defaultdict(int)
        self.prices = {}
        self.receivables = []
        self.events = []

    def held(self, symbol):
        return sum(lot.shares for lot in self.lots[symbol])

    def holdings(self):
        return {symbol: self.held(symbol) for symbol in sorted(self.lots) if self.held(symbol)}

    def value(self):
        return sum(shares * self.prices[symbol] for symbol, shares in self.holdings().items())

    def equity(self):
        return self.cash + self.value() + sum(due[2] for due in self.receivables)

    def note(self, symbol, kind, shares=0, cash=ZERO, receivable=ZERO):
        self.cash += cash
        if shares or cash or receivable:
            self.events.append((self.day, symbol, kind, shares, cash, receivable))

    def _oldest(self, symbol, shares):
        for lot in self.lots[symbol]:
            taken = min(shares, lot.shares)
            shares -= taken
            if taken:
                yield lot, taken

    def tax_on_sale(self, symbol, shares):
        due = ZERO
        for lot, taken in self._oldest(symbol, shares):
            for record, income, withheld in lot.income:
                tax = income * law.dividend_tax_rate(record, lot.bought, self.day)
                due += max(tax - withheld, ZERO) * taken / lot.shares
        return fen(round(due, 12))  # so that thirds of a half fen add up to it

    def add(self, symbol, shares, locked):
        self.lots[symbol] += [Lot(shares, self.day)] if shares else []
        self.locked[symbol] += shares if locked else 0

    def remove(self, symbol, shares):
        self.note(symbol, "dividend_tax", cash=-min(self.tax_on_sale(symbol, shares), self.cash))
        for lot, taken in self._oldest(symbol, shares):
            left = lot.shares - taken
            kept = Decimal(left) / lot.shares
            lot.income = [(day, income * kept, tax * kept) for day, income, tax in lot.income]
            lot.shares = left
        self.lots[symbol] = [lot for lot in self.lots[symbol] if lot.shares]

    def pay_dividends(self):
        for pay_date, symbol, dividend, tax in self.receivables:
            if pay_date <= self.day:
                self.note(symbol, "dividend", cash=dividend, receivable=-dividend)
                self.note(symbol, "dividend_tax", cash=-tax)
        self.receivables = [due for due in self.receivables if due[0] > self.day]

    def book(self, symbol, action):
        self.prices[symbol] = action.ex_price(symbol, self.prices[symbol])
        held = self.held(symbol)
        if not held:
            return
        self._book_income(symbol, action, held)
        locks = self.rules.t_plus_one and symbol.endswith("SH")
        growth = action.bonus + action.transfer
        if growth < 0:
            self.convert(symbol, "consolidation", 1 + growth, 1)
        elif growth > 0:
            self._scale_lots(symbol, 1 + growth, 1)
            self.note(symbol, "bonus_shares", self.held(symbol) - held)
            if locks and self.day <= date(2022, 11, 30):
                self.locked[symbol] += self.held(symbol) - held
        if offered := int(held * action.rights):
            affordable = int(max(self.cash, ZERO) / action.rights_price)
            taken = min(offered, affordable) if self.rules.rights == "subscribe" else 0
            self.add(symbol, taken, locks)
            self.note(symbol, "rights", taken, -fen(taken * action.rights_price))
            if taken < offered:
                self.events.append((self.day, symbol, "rights_lapsed", 0, ZERO, ZERO))

    def _book_income(self, symbol, action, held):
        dividend, tax = fen(held * action.cash), ZERO
        if self.rules.taxes and law.board(symbol) != "fund":
            record, taxable = action.ex_date - timedelta(1), action.cash + action.bonus
            tax = min(fen(held * taxable * law.withheld_rate(record)), dividend)
            for lot in self.lots[symbol]:
                lot.income.append((record, lot.shares * taxable, tax * lot.shares / held))
        if dividend and action.pay_date > self.day:
            self.receivables.append((action.pay_date, symbol, dividend, tax))
            self.note(symbol, "dividend_declared", receivable=dividend)
        else:
            self.note(symbol, "dividend", cash=dividend)
            self.note(symbol, "dividend_tax", cash=-tax)

    def convert(self, symbol, kind, new, old):
        """Turns each `old` shares into `new`, and pays the fraction at today's reference price."""
        held = self.held(symbol)
        self._scale_lots(symbol, new, old)
        fraction = (held * new - self.held(symbol) * old) * self.prices[symbol] / old
        self.note(symbol, kind, self.held(symbol) - held, fen(fraction))

    def _scale_lots(self, symbol, new, old):
        held, before, after = self.held(symbol), 0, 0
        total = int(held * Decimal(new) / old)
        for lot in self.lots[symbol]:
            before += lot.shares
            lot.shares = before * total // max(held, 1) - after
            after += lot.shares
        # A lot that is rounded away leaves its tax to the next one.
        for lot, later in pairwise(self.lots[symbol]):
            if not lot.shares:
                later.income, lot.income = later.income + lot.income, []

    def delist(self, symbol):
        if held := self.held(symbol):
            paid = self.rules.delisting == "last_price"
            self.note(symbol, "delisted", -held, fen(held * self.prices[symbol]) if paid else ZERO)
            self.remove(symbol, held)
