"""Pairs of windows in vectorbt: prices already in memory, shared cash, no market rules."""

from typing import Any

import pandas as pd

from bench.jobs.closes import closes_frame
from bench.jobs.meter import Meter
from bench.jobs.peers.with_vectorbt import simulate_cross
from bench.jobs.protocol import Request, Sample, versions
from bench.jobs.window_pairs import PAIRS, PEER_PAIRS


def pair_by_pair(request: Request) -> Sample:
    return _measure(request, [[pair] for pair in PEER_PAIRS])


def broadcast(request: Request) -> Sample:
    """Puts the pairs side by side as columns, which is how vectorbt's manual sweeps."""
    return _measure(request, [PEER_PAIRS])


def _measure(request: Request, batches: list[list[tuple[int, int]]]) -> Sample:
    """Runs some of the pairs, and scales the time to all of them."""
    close = closes_frame(request)
    fills = 0
    with Meter() as meter:
        for pairs in batches:
            portfolio = _simulate_pairs(close, pairs)
            portfolio.value()  # vectorbt defers the equity curve, which liushui always computes
            fills += len(portfolio.order_records)
    return Sample(
        meter.seconds * len(PAIRS) / len(PEER_PAIRS),
        fills,
        f"fills in {len(PEER_PAIRS)} of the pairs",
        versions("vectorbt", "numba", "pandas"),
    )


def _simulate_pairs(close: pd.DataFrame, pairs: list[tuple[int, int]]) -> Any:
    fast, slow = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return simulate_cross(close, fast, slow, group_by=["fast_window", "slow_window"])
