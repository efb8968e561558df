"""The rotation's scoring and picking in Polars, which places no orders."""

import polars as pl

from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions


def from_files(request: Request) -> Sample:
    with Meter() as meter:
        picks = _pick(_scan(request).collect(), request.is_raw)
    return Sample(meter.seconds, picks.height, "picks", versions("polars"))


def in_memory(request: Request) -> Sample:
    bars = _scan(request).collect().rechunk()
    with Meter() as meter:
        picks = _pick(bars, request.is_raw)
    return Sample(meter.seconds, picks.height, "picks", versions("polars"))


def _scan(request: Request) -> pl.LazyFrame:
    prices = ["close", "preclose"] if request.is_raw else ["close"]
    files = pl.scan_parquet(f"{request.folder}/*.parquet", include_file_paths="symbol")
    return files.select(pl.col("symbol").cast(pl.Categorical), "date", *prices)


def _pick(bars: pl.DataFrame, is_raw: bool) -> pl.DataFrame:
    rebalance_dates = bars["date"].unique().sort().gather_every(5)
    score = -_rank("momentum") - _rank("volatility")
    return (
        _with_factors(bars.lazy(), is_raw)
        .filter(pl.col("date").is_in(rebalance_dates.implode()))
        .drop_nulls(["momentum", "volatility"])
        .group_by("date")
        .agg(pl.col("symbol").top_k_by(score, 50))
        .explode("symbol")
        .collect()
    )


def _with_factors(bars: pl.LazyFrame, is_raw: bool) -> pl.LazyFrame:
    close = pl.col("close")
    if is_raw:
        bars = bars.with_columns((close / pl.col("preclose")).cum_prod().over("symbol"))
    return bars.with_columns(
        momentum=(close / close.shift(20)).over("symbol"),
        volatility=(close / close.shift(1) - 1).rolling_std(20).over("symbol"),
    )


def _rank(name: str) -> pl.Expr:
    return pl.col(name).rank() / pl.len()
