"""examples/spark/ml_walk_forward.py learns only from the past, and trades what it predicts."""

import importlib.util
from pathlib import Path

import numpy as np
import pandas as pd

import harness
import liushui as ls
from liushui._ingest.demo.market import write_market

EXAMPLE = Path(__file__).parents[2] / "examples/spark/ml_walk_forward.py"


def test_each_model_sees_only_labels_that_have_ended(spark, tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("ml_walk_forward", EXAMPLE)
    example = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(example)
    write_market(tmp_path / "market", symbols=45, sessions=320)
    data = ls.Data(datadir=tmp_path / "market")
    folds, spans = example.folds, []

    def watched(features, labels):
        for train, test in folds(features, labels):
            last_signal = train.selectExpr("string(max(date))").head()[0]
            spans.append([last_signal, test.selectExpr("string(min(date))").head()[0]])
            yield train, test

    monkeypatch.setattr(example, "folds", watched)
    bt = example.main(spark, str(data.datadir), str(tmp_path / "scores"))

    # A signal's label runs from the next session for HORIZON more.
    sessions = data.compute("close").index
    assert len(spans) == 2
    for last_signal, first_score in spans:
        assert sessions.get_loc(last_signal) + 1 + example.HORIZON < sessions.get_loc(first_score)

    scores = pd.read_parquet(tmp_path / "scores").set_index(["date", "symbol"])["prediction"]
    expected = pd.concat(ridge_scores(example, data, [first for _, first in spans]))
    assert len(scores) == len(expected)
    np.testing.assert_allclose(scores[expected.index], expected, rtol=1e-9)

    assert len(bt.fills) > 20
    tables = {"score": ls.Table(scores, fill="none")}
    again = harness.backtest(
        ls.Data(datadir=data.datadir, tables=tables),
        ls.Rotation("score", top=20, hold=40, every=example.HORIZON),
        cash=1_000_000,
        start_date=spans[0][1],
    )
    assert again.digest == bt.digest


def ridge_scores(example, data, firsts):
    """MLlib's objective in NumPy, fitted on bars that stop before each fold, so it cannot leak."""
    features = data.batches(example.FEATURES).read_pandas().set_index(["date", "symbol"]).dropna()
    dates = features.index.get_level_values("date")
    for first, end in zip(firsts, [*firsts[1:], "2100-01-01"], strict=True):
        labels = ls.forward_returns(data, example.HORIZON, end_date=dates[dates < first].max())
        rows = features.join(labels["label"].groupby("date").rank(pct=True), how="inner")
        y, x = rows.pop("label"), rows
        z = ((x - x.mean()) / x.std(ddof=0)).to_numpy()
        penalty = 0.01 / y.std(ddof=0) * np.eye(z.shape[1])
        weights = np.linalg.solve(z.T @ z / len(z) + penalty, z.T @ (y - y.mean()) / len(z))
        test = features[(dates >= first) & (dates < end)]
        yield (test - x.mean()) / x.std(ddof=0) @ weights + y.mean()
