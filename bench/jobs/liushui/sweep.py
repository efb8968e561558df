"""A sweep of the average cross over pairs of windows, under the default market rules."""

import liushui as ls
from bench.jobs.liushui.builtin import cross
from bench.jobs.meter import Meter, keep_to_cores
from bench.jobs.protocol import Request, Sample, versions
from bench.jobs.window_pairs import PAIRS, PEER_PAIRS


def on_two_cores(request: Request) -> Sample:
    return _sweep(request, cores=2)


def on_one_core(request: Request) -> Sample:
    return _sweep(request, cores=1)


def _sweep(request: Request, cores: int) -> Sample:
    """Counts the fills of the pairs that the peer runs too."""
    keep_to_cores(cores)
    sets = [{"fast": fast, "slow": slow} for fast, slow in PAIRS]
    with Meter() as meter:
        data = ls.Data(cache_dir=request.cache_dir, **request.data_options)
        table = ls.sweep(data, cross, sets, cash=100_000_000, threads=cores).table
    if errors := [error for error in table["error"] if error]:
        raise SystemExit(errors[0])
    fills = table.set_index(["fast", "slow"])["total_trades"].loc[PEER_PAIRS].sum()
    return Sample(
        meter.seconds,
        int(fills),
        f"fills in {len(PEER_PAIRS)} of the pairs",
        versions("liushui", "pandas", "pyarrow"),
        cash=float(table["final_equity"].sum()),
    )
