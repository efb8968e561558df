"""Builds factors on Spark, fits an MLlib model again every half year, and trades its scores.

No check can see into a table, so the scores must themselves keep to what was known on each date.

liushui demo --datadir datadir
spark-submit examples/spark/ml_walk_forward.py [DATADIR [SCORES]]
"""

import functools
import sys
from collections.abc import Iterator

from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import col

import liushui as ls
import liushui.spark

HORIZON, REFIT = 5, 120
FEATURES = {
    "reversal": "rank(close / delay(close, 5))",
    "momentum": "rank(close / delay(close, 60))",
    "volatility": "rank(ts_std(close / delay(close, 1), 20))",
    "activity": "rank(ts_mean(amount, 5) / ts_mean(amount, 60))",
}


def labels_of(spark: SparkSession, data: ls.Data) -> DataFrame:
    labels = ls.forward_returns(data, HORIZON).reset_index()
    labels["label"] = labels.groupby("date")["label"].rank(pct=True)
    schema = "date timestamp_ntz, symbol string, label double, end_date timestamp_ntz"
    return spark.createDataFrame(labels, schema)


def folds(features: DataFrame, labels: DataFrame) -> Iterator[tuple[DataFrame, DataFrame]]:
    """For each half year, the rows to learn from and the rows to score."""
    labelled = features.join(labels, ["date", "symbol"])
    # As text, since Spark would read a Python datetime in this machine's time zone.
    sessions = sorted(row[0] for row in features.selectExpr("string(date)").distinct().collect())
    for first in range(REFIT, len(sessions), REFIT):
        span = sessions[first : first + REFIT]
        # A label is known only once its holding period is over.
        train = labelled.where(col("end_date") < span[0])
        yield train, features.where(col("date").between(span[0], span[-1]))


def main(spark: SparkSession, datadir: str = "datadir", out: str = "scores") -> ls.Backtest:
    data = ls.Data(datadir=datadir)
    factors = liushui.spark.compute(spark, data, FEATURES).dropna()
    assembler = VectorAssembler(inputCols=list(FEATURES), outputCol="features")
    features = assembler.transform(factors).persist()
    scored = [
        LinearRegression(regParam=0.01).fit(train).transform(test)
        for train, test in folds(features, labels_of(spark, data))
    ]
    scores = functools.reduce(DataFrame.union, scored).select("date", "symbol", "prediction")
    liushui.spark.write(scores, out)
    start = scores.selectExpr("string(min(date))").head()[0]
    features.unpersist()

    tables = {"score": ls.Table(out, fill="none", column="prediction")}
    strategy = ls.Rotation("score", top=20, hold=40, every=HORIZON)
    return ls.Backtest(ls.Data(datadir=datadir, tables=tables), strategy).run(1_000_000, start)


if __name__ == "__main__":
    main(SparkSession.builder.appName("ml_walk_forward").getOrCreate(), *sys.argv[1:]).summary()
