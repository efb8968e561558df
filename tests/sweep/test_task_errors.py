"""An error in a Spark task reaches the driver whole, by way of its traceback's text."""

import traceback

import pandas as pd
import pytest

import liushui as ls
from liushui._base.warnings import Notice
from liushui.spark._task_errors import guarded, plain_errors

CASES = [(f"{600000 + number}.SH", "2023-03-01", '“退” "x"\n\n') for number in range(9)]
DOUBT = Notice("bars_end: The bars end.", "bars_end", [], 9, CASES)


def as_spark_raises(task):
    try:
        list(task())
    except Exception:
        stacks = traceback.format_exc()
    raise OSError(f"Task failed: {stacks[:-9]}...\n{stacks}\n\tat org.apache.spark.Task.run")


def received(error):
    def work():
        yield 1
        raise error

    with pytest.raises(Exception) as raised, plain_errors():  # noqa: PT011
        as_spark_raises(guarded(work))
    return raised.value


def test_a_data_error_keeps_its_message_and_every_doubt():
    sent = ls.DataError("The result may be wrong.\n\nbars_end: 退市", [DOUBT])
    error = received(sent)
    assert (type(error), str(error), error.kinds) == (ls.DataError, str(sent), [DOUBT])
    assert len(error.doubts) == 9
    pd.testing.assert_frame_equal(error.doubts, sent.doubts)


def test_a_memory_limit_error_keeps_what_it_needs():
    error = received(ls.MemoryLimitError("Too small.", 123))
    assert (type(error), str(error), error.needed) == (ls.MemoryLimitError, "Too small.", 123)


def test_other_errors_stay_inside_sparks():
    assert repr(received(ls.Error("No file."))) == "Error('No file.')"
    assert type(received(KeyError("close"))) is OSError


def test_another_version_is_named(monkeypatch):
    task = guarded(list)
    monkeypatch.setattr(ls, "__version__", "99.0")
    with pytest.raises(ls.Error, match=r"^The driver has .* liushui 99\.0"), plain_errors():
        as_spark_raises(task)
