"""A slow, plain account on daily bars, in `decimal`, written from the manual alone."""

from dataclasses import dataclass
from datetime import date
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import reference_rules as law
from reference_ledger import Ledger
from reference_rules import ZERO, exact, fen

UNLIMITED = (ZERO, Decimal("Infinity"))


@dataclass
class Order:
    placed: date
    symbol: str
    buys: bool
    shares: int
    limit: Decimal | None = None
    stop: Decimal | None = None
    persists: bool = False
    weight: Decimal | None = None
    """Set on a target's orders."""
    triggered: bool = False
    filled: int = 0
    traded: Decimal = ZERO
    commission: Decimal = ZERO
    status: str = "open"
    reason: str = ""

    @property
    def sign(self):
        return 1 if self.buys else -1

    @property
    def is_market(self):
        return self.limit is None and self.stop is None

    def turn(self):
        if self.weight is None:
            return self.buys, False
        return self.buys, True, -self.weight if self.buys else 0, self.symbol

    def end(self, reason):
        self.reason = reason
        unfilled = reason if reason in ("expired", "cancelled") else "refused"
        self.status = "partial" if self.filled else unfilled


class ReferenceBroker(Ledger):
    def __init__(self, market, rules, cash):
        super().__init__(rules, cash)
        self.market = market
        self.orders, self.fills, self.rows = [], [], []
        self.volume_used = {}

    def run(self, on_bar):
        previous = date.min
        for day in self.market.days:
            self.day = day
            self.locked.clear()
            self.volume_used.clear()
            self.pay_dividends()
            self._book_actions(previous)
            at_close = self.rules.fill == "close"
            self._match(lambda order, at_close=at_close: not (at_close and order.is_market))
            for symbol in self.market.bars:
                if bar := self.bar(symbol):
                    self.prices[symbol] = bar.close
            on_bar(self)
            if at_close:
                self._match(lambda order: order.is_market)
            self.rows.append((self.day, self.cash, self.value(), self.equity(), self.holdings()))
            previous = self.day
        for order in self._open_orders():
            order.end(order.reason or "expired")
        return self

    def bar(self, symbol):
        return self.market.bars[symbol].get(self.day)

    def _open_orders(self):
        return [order for order in self.orders if order.status == "open"]

    # What a strategy calls.

    def order(self, symbol, shares, limit=None, stop=None, until="session"):
        order = Order(self.day, symbol, shares > 0, abs(shares), persists=until == "filled")
        down, up = ROUND_FLOOR, ROUND_CEILING
        order.limit = self._on_tick(symbol, limit, down if order.buys else up)
        order.stop = self._on_tick(symbol, stop, up if order.buys else down)
        self.orders.append(order)
        return order

    def cancel(self, order):
        if order.status == "open":
            order.end("cancelled")

    def target(self, weights, keep=()):
        self._drop_targets(self.market.bars)
        for symbol in sorted({*weights, *self.holdings()} - set(keep)):
            self._aim(symbol, exact(weights.get(symbol, 0)))

    def order_target(self, symbol, weight):
        self._drop_targets({symbol})
        self._aim(symbol, exact(weight))

    def buy(self, symbol, price, size):
        return self._trade_now(symbol, size, exact(price))

    def sell(self, symbol, price, size):
        return self._trade_now(symbol, -size, exact(price))

    def _on_tick(self, symbol, price, rounding):
        if price is None:
            return None
        price = exact(price)
        return law.to_tick(symbol, price, rounding) if self.rules.price_limits else price

    def _drop_targets(self, symbols):
        for order in self._open_orders():
            if order.weight is not None and order.symbol in symbols:
                order.end(order.reason or "cancelled")

    def _aim(self, symbol, weight):
        held, price = self.held(symbol), self.prices[symbol]
        gap = fen(weight * self.equity()) - held * price
        shares = self._legal(symbol, int(abs(gap) / price)) if weight else held
        if shares or (weight and not held):
            order = Order(self.day, symbol, gap >= 0, shares, persists=not weight, weight=weight)
            self.orders.append(order)
            if not shares:
                order.shares = int(gap / price)
                order.end(self._untradable(symbol) or "lot")

    def _trade_now(self, symbol, shares, price):
        order, bar = self.order(symbol, shares), self.bar(symbol)
        if reason := self._fatal(order):
            order.end(reason)
        elif not order.buys and order.shares > self.held(symbol):
            order.end("position")
        elif not bar:
            order.end("suspended")
        elif not bar.low <= price <= bar.high:
            order.end("price")
        elif reason := self._fill(order, price, wholly=True):
            order.end(reason)
        return order.status == "filled"

    # Corporate actions.

    def _book_actions(self, previous):
        due = [
            (action.ex_date, symbol, action)
            for symbol, actions in self.market.actions.items()
            for action in actions
        ]
        due += [(day, symbol, None) for symbol, day in self.market.delistings.items()]
        for day, symbol, action in sorted(due, key=lambda row: row[:2]):
            if previous < day <= self.day and action is None:
                self.delist(symbol)
            elif previous < day <= self.day:
                before = self.prices[symbol]
                self._refuse_illegal_sizes(symbol, changes=bool(action.bonus + action.transfer))
                self.book(symbol, action)
                self._restate_orders(symbol, before, 1 + action.bonus + action.transfer, 1)
        for symbol, before in sorted(self.prices.items()):
            if (bar := self.bar(symbol)) and bar.preclose != before:
                self._refuse_illegal_sizes(symbol, changes=True)
                self.prices[symbol] = bar.preclose
                self.convert(symbol, "ex_date", before, bar.preclose)
                self._restate_orders(symbol, before, before, bar.preclose)

    def _refuse_illegal_sizes(self, symbol, changes):
        for order in self._open_orders():
            if changes and order.symbol == symbol and self._fatal(order) == "lot":
                order.end("lot")

    def _restate_orders(self, symbol, before, new, old):
        for order in self._open_orders():
            if order.symbol != symbol:
                continue
            order.limit, order.stop = (
                price and law.to_tick(symbol, price * self.prices[symbol] / before)
                for price in (order.limit, order.stop)
            )
            left = int((order.shares - order.filled) * new / old)
            if order.weight == 0:
                left = self.held(symbol)
            elif new != old:
                left = self._cut(order, left)
            if left:
                order.shares = order.filled + left
            else:
                order.end("lot")

    # Matching.

    def _match(self, is_due):
        for order in sorted(filter(is_due, self._open_orders()), key=Order.turn):
            self._try(order)
            if order.status == "open" and not order.persists:
                order.end(order.reason or "expired")

    def _try(self, order):
        symbol, bar = order.symbol, self.bar(order.symbol)
        if order.weight == 0 and self.held(symbol):
            order.shares = order.filled + self.held(symbol)
        if reason := self._fatal(order):
            order.end(reason)
        elif not bar:
            order.reason = "suspended"
        else:
            price = self._quote(order, bar)
            is_live = order.stop is None or order.triggered
            if is_live and order.limit and not self._within_limits(symbol, order.limit):
                order.reason = "price"
            else:
                order.reason = "" if price is None else self._fill(order, price)
            if order.reason == "position":
                order.end(order.reason)

    def _untradable(self, symbol):
        is_gone = self.day >= self.market.delistings.get(symbol, date.max)
        return "not_tradable" if is_gone or law.board(symbol) == "index" else None

    def _fatal(self, order):
        symbol, left = order.symbol, order.shares - order.filled
        if reason := self._untradable(symbol):
            return reason
        if not order.buys and not self.held(symbol):
            return "position"
        if order.weight is not None or order.filled:
            return None
        if order.buys:
            return "lot" if self._legal(symbol, left) != left else None
        return None if self._is_legal_sale(symbol, min(left, self.held(symbol))) else "lot"

    def _legal(self, symbol, shares):
        return law.whole_lots(symbol, shares) if self.rules.lots else shares

    def _is_legal_sale(self, symbol, shares):
        return not self.rules.lots or law.is_legal_sale(symbol, shares, self.held(symbol))

    def _cut(self, order, shares):
        stands = not order.buys and self._is_legal_sale(order.symbol, shares)
        return shares if stands else self._legal(order.symbol, shares)

    def _quote(self, order, bar):
        """The price before slippage, or None if this bar does not reach the order's."""
        if order.is_market:
            vwap = min(max(bar.amount / bar.volume, bar.low), bar.high)
            return {"next_open": bar.open, "next_vwap": vwap}.get(self.rules.fill, bar.close)
        sign, start = order.sign, bar.open
        best, worst = (bar.low, bar.high)[::sign]
        if order.stop is not None and not order.triggered:
            if sign * worst < sign * order.stop:
                return None
            order.triggered = True
            if sign * start < sign * order.stop:
                start, best = order.stop, bar.close
        if order.limit is None or sign * start <= sign * order.limit:
            return start
        return order.limit if sign * best < sign * order.limit else None

    def _limits(self, symbol):
        bar = self.bar(symbol)
        if not self.rules.price_limits:
            return UNLIMITED
        st = bar.st and self.market.has_st_column
        down, up = law.band(symbol, bar.preclose, law.limit_rate(symbol, self.day, st))
        is_outside = bar.low < down or bar.high > up
        if bar.high == bar.low and is_outside:
            down, up = UNLIMITED
            return (down, bar.close) if bar.close > bar.preclose else (bar.close, up)
        return UNLIMITED if is_outside else (down, up)

    def _locks(self, symbol):
        """The limits that stop fills, which include those that the stock may have as ST."""
        bar, (down, up) = self.bar(symbol), self._limits(symbol)
        if self.market.has_st_column or not self.rules.price_limits:
            return down, up
        st_down, st_up = law.band(symbol, bar.preclose, law.limit_rate(symbol, self.day, st=True))
        if bar.low < st_down or bar.high > st_up:
            return down, up
        return st_down if bar.low == st_down else down, st_up if bar.high == st_up else up

    def _within_limits(self, symbol, price):
        down, up = self._limits(symbol)
        return down <= price <= up

    def _fill(self, order, quote, wholly=False):
        """Fills what it can, and returns what stopped the rest."""
        symbol, bar, rules = order.symbol, self.bar(order.symbol), self.rules
        down, up = self._locks(symbol)
        allowed = {"never": False, "opened": bar.high > bar.low, "traded": True}[rules.limit_fill]
        if (quote >= up if order.buys else quote <= down) and not allowed:
            return "limit_up" if order.buys else "limit_down"
        price = quote * (1 + order.sign * exact(rules.slippage))
        bounds = [price, up if order.buys else down, order.limit or price]
        price = min(bounds) if order.buys else max(bounds)
        shares, reason = self._size(order, price)
        if shares and not (wholly and reason):
            self._settle(order, shares, price)
        return reason

    def _size(self, order, price):
        symbol, shares, reason = order.symbol, order.shares - order.filled, ""
        if not order.buys:
            if shares > self.held(symbol):
                shares, reason = self.held(symbol), "position"
            if shares > (sellable := self.held(symbol) - self.locked[symbol]):
                shares, reason = self._cut(order, sellable), "t_plus_one"
        if self.rules.volume_limit is not None:
            cap = int(self.bar(symbol).volume * exact(self.rules.volume_limit))
            if shares > (room := cap - self.volume_used.get(symbol, 0)):
                shares, reason = self._legal(symbol, room), "volume"
        if order.buys:
            wanted = shares
            shares = min(shares, int(max(self.cash, ZERO) / price) + 1)
            shares = shares if shares == wanted else self._legal(symbol, shares)
            while shares and self.cash + self._cash_change(order, shares, price) < 0:
                shares = self._legal(symbol, shares - 1)
            return shares, reason if shares == wanted else "cash"
        proceeds = self._cash_change(order, shares, price) - self.tax_on_sale(symbol, shares)
        return (0, "cash") if shares and self.cash + proceeds < 0 else (shares, reason)

    def _fees(self, order, shares, amount):
        rules = self.rules
        owed = fen((order.traded + amount) * exact(rules.commission_rate))
        commission = max(owed, exact(rules.min_commission)) - order.commission
        if not rules.taxes:
            return commission, ZERO, ZERO
        return (
            commission,
            law.stamp_duty(order.symbol, self.day, order.buys, amount),
            law.transfer_fee(order.symbol, self.day, shares, amount),
        )

    def _cash_change(self, order, shares, price):
        amount = fen(shares * price)
        return -order.sign * amount - sum(self._fees(order, shares, amount))

    def _settle(self, order, shares, price):
        symbol, amount = order.symbol, fen(shares * price)
        fees = self._fees(order, shares, amount)
        self.cash += self._cash_change(order, shares, price)
        if order.buys:
            self.add(symbol, shares, self.rules.t_plus_one)
        else:
            self.remove(symbol, shares)
        order.filled += shares
        order.traded += amount
        order.commission += fees[0]
        if order.filled == order.shares:
            order.status, order.reason = "filled", ""
        self.volume_used[symbol] = self.volume_used.get(symbol, 0) + shares
        side = "buy" if order.buys else "sell"
        self.fills.append((self.day, symbol, side, shares, amount, *fees))
