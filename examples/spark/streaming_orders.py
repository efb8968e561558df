"""Appends each bar file that arrives to a store, and writes the orders for the next session.

After a failure Spark runs the last batch again. That doubles nothing: an import replaces the bars
of the same dates, and the orders replace the file of the same session.

The folder `live` holds inbox/ (move whole files in, oldest first), holdings.csv (keep it up to
date), and the stream's own datadir/, orders/ and checkpoint/. If there is no such folder, it is
filled from ./datadir. Each run takes what has arrived and ends; to keep watching, use
`trigger(processingTime="1 minute")`.

liushui demo --datadir datadir
spark-submit examples/spark/streaming_orders.py
"""

import tempfile
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

import liushui as ls

FILES = "path string, modificationTime timestamp, length long, content binary"


def append_bars(batch: DataFrame, live: Path) -> None:
    for file in batch.orderBy("modificationTime", "path").toLocalIterator():
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, Path(file.path).name)  # the name may tell the symbol
            copy.write_bytes(file.content)
            print(ls.import_data(copy, live / "datadir", source="feed", adjust="bfq"))


def write_orders(live: Path) -> None:
    strategy = ls.Rotation("close / delay(close, 20)", top=5)
    backtest = ls.Backtest(ls.Data(datadir=live / "datadir"), strategy)
    orders = ls.next_orders(backtest, live / "holdings.csv")
    (live / "orders").mkdir(exist_ok=True)
    print(orders.to_csv(live / "orders" / f"{orders.session:%Y-%m-%d}.csv"), *orders.warnings)


def run(spark: SparkSession, live: Path) -> None:
    def on_batch(batch: DataFrame, number: int) -> None:
        append_bars(batch, live)
        write_orders(live)

    live = live.absolute()
    files = spark.readStream.format("binaryFile").schema(FILES).option("maxFilesPerTrigger", 1)
    # By default, Spark passes over a file that is a week older than the newest it has seen.
    stream = files.option("maxFileAge", "36500d").load(f"file://{live}/inbox").writeStream
    stream = stream.foreachBatch(on_batch).option("checkpointLocation", f"file://{live}/checkpoint")
    stream.queryName("liushui orders").trigger(availableNow=True).start().awaitTermination()


def make_sample(data: ls.Data, live: Path) -> None:
    """An account in cash, a file of history, and one for each of the last three sessions."""
    bars = data.batches(["open", "high", "low", "close", "preclose", "volume", "amount"])
    rows = bars.read_pandas()
    (live / "inbox").mkdir(parents=True)
    (live / "holdings.csv").write_text("symbol,shares\ncash,1000000\n")
    for day, own in rows.groupby(rows["date"].clip(lower=rows["date"].unique()[-4])):
        own.to_csv(live / "inbox" / f"bars-{day:%Y-%m-%d}.csv", index=False)


if __name__ == "__main__":
    if not Path("live").exists():
        make_sample(ls.Data(), Path("live"))
    run(SparkSession.builder.appName("streaming_orders").getOrCreate(), Path("live"))
