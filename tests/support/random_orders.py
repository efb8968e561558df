"""Draws a script of orders against the reference account, and replays it in the engine."""

import random
from collections import defaultdict

import liushui as ls
from random_markets import INDEX, random_market, random_rules
from reference_broker import ReferenceBroker
from reference_rules import tick


class Scenario:
    """A market, rules and script, with the reference account after it has run them."""

    def __init__(self, seed):
        self._draw = random.Random(f"orders {seed}")
        self.market, self.rules = random_market(seed), random_rules(seed)
        self.cash = self._draw.choice([8_000, 50_000.55, 100_000, 400_000])
        self.script = defaultdict(list)
        self._handles = []
        self.reference = ReferenceBroker(self.market, self.rules, self.cash).run(self._on_bar)

    def _on_bar(self, broker):
        for _ in range(self._draw.choice([0, 0, 1, 2, 4])):
            name, *arguments = call = self._call(broker)
            self.script[broker.day].append(call)
            if name == "cancel":
                broker.cancel(self._handles[arguments[0]])
            elif name == "order":
                self._handles.append(broker.order(*arguments))
            else:
                getattr(broker, name)(*arguments)

    def _call(self, broker):
        draw = self._draw
        stocks = sorted(set(self.market.bars) - {INDEX})
        symbol, kind = INDEX if draw.random() < 0.02 else draw.choice(stocks), draw.random()
        if kind < 0.1:
            chosen = draw.sample(stocks, draw.randint(0, 3))
            weights = {name: draw.choice([0, 0.01, 0.1, 0.25, 1 / 3, 1 / 3]) for name in chosen}
            return "target", weights, [s for s in stocks if s not in chosen and draw.random() < 0.2]
        if kind < 0.2:
            return "order_target", symbol, draw.choice([0, 0, 0.05, 0.3, 1.0])
        if kind < 0.27 and self._handles:
            return "cancel", -draw.randint(1, min(3, len(self._handles)))
        shares, last = self._shares(broker.held(symbol)), broker.prices[symbol]
        if kind < 0.42:
            bar = broker.bar(symbol)
            prices = [bar.open, bar.high, bar.low, bar.high + tick(symbol)] if bar else []
            price = float(draw.choice([last, last, last, *prices]))
            return "buy" if shares > 0 else "sell", symbol, price, abs(shares)
        limit, stop = (self._near(last) if draw.random() < odds else None for odds in (0.4, 0.3))
        return "order", symbol, shares, limit, stop, draw.choice(["session", "session", "filled"])

    def _shares(self, held):
        draw = self._draw
        size = draw.randint(1, 15) * 100 if draw.random() < 0.8 else draw.randint(1, 700)
        if draw.random() > (0.5 if held else 0.1):
            return size
        return -(draw.choice([size, size, held, held % 100]) or size)

    def _near(self, price):
        draw = self._draw
        spread = draw.choice([0, 0.02, 0.02, 0.04, 0.15])
        return round(float(price) * (1 + draw.uniform(-spread, spread)), draw.choice([2, 2, 3]))


class Replay(ls.Strategy):
    def __init__(self, script):
        self._script, self._handles = script, []

    def on_bar(self, date):
        for name, *arguments in self._script.get(date.date(), ()):
            if name == "cancel":
                self._handles[arguments[0]].cancel()
            elif name == "order":
                self._handles.append(self.order(*arguments))
            else:
                getattr(self.broker if name in ("buy", "sell") else self, name)(*arguments)
