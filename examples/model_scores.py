"""Fits a scikit-learn model again every half year, and trades its scores through a table.

No check can see into a table, so `predict` must itself keep to what was known on each date. It
needs `pip install scikit-learn`.

liushui demo --datadir datadir
liushui run examples/model_scores.py
"""

import pandas as pd
from sklearn.linear_model import Ridge

import liushui as ls

HORIZON, REFIT = 5, 120
FEATURES = {
    "reversal": "rank(close / delay(close, 5))",
    "momentum": "rank(close / delay(close, 60))",
    "volatility": "rank(ts_std(close / delay(close, 1), 20))",
    "activity": "rank(ts_mean(amount, 5) / ts_mean(amount, 60))",
}


def predict(data: ls.Data, end_date: str | None = None) -> pd.DataFrame:
    """Out-of-sample scores, as rows of `date, symbol, value`."""
    rows = data.batches(FEATURES, end_date=end_date).read_pandas()
    features = rows.astype({"symbol": str}).set_index(["date", "symbol"]).dropna()
    labelled = features.join(ls.forward_returns(data, HORIZON, end_date=end_date), how="inner")
    dates = features.index.get_level_values("date")
    sessions = dates.unique()
    scores = []
    for first in range(REFIT, len(sessions), REFIT):
        # A label is known only once its holding period is over.
        train = labelled[labelled["end_date"] <= sessions[first]]
        ranks = train["label"].groupby("date").rank(pct=True)
        model = Ridge().fit(train[list(FEATURES)], ranks)
        test = features[dates.isin(sessions[first : first + REFIT])]
        scores.append(pd.Series(model.predict(test), test.index, name="value"))
    return pd.concat(scores).reset_index()


scores = predict(ls.Data())
data = ls.Data(tables={"score": ls.Table(scores, fill="none")})
strategy = ls.Rotation("score", top=20, hold=40, every=HORIZON)

bt = ls.Backtest(data, strategy).run(cash=1_000_000, start_date=scores["date"].min())
bt.summary()
