"""What an update does with a change of code, and with a reorganisation."""

import pytest

from fake_vendors import DAYS, PAUSED
from sample_bars import assert_same, bars, days, store
from vendor_fixtures import *  # noqa: F403

OLD, NEW = "830799.BJ", "920799.BJ"
SESSIONS = days(6, "2025-04-23").append(days(4, "2025-05-06"))
WHOLE = bars([10, 10, 10.5, 11, 11, 12, 12.5, 13, 14, 15], SESSIONS)


@pytest.mark.parametrize("source", ["tushare"])
@pytest.mark.parametrize("history", ["moved", "left behind"])
@pytest.mark.parametrize(
    "asked", [{"symbols": OLD}, {"stored_only": True}], ids=["named", "stored"]
)
def test_a_file_carries_on_under_the_current_code(update, service, read, tmp_path, history, asked):
    service.sessions, service.listed = SESSIONS, {NEW: "2020-07-27"}
    service.daily |= {NEW: WHOLE} if history == "moved" else {OLD: WHOLE[:6], NEW: WHOLE[6:]}
    folder = store(tmp_path / "data", {OLD: WHOLE[:4]}, "tushare/1d/bfq")
    table = update(**asked, start_date=None, end_date=SESSIONS[-1])
    assert table.added.to_dict() == {NEW: 6}
    assert [path.stem for path in folder.iterdir()] == [NEW]
    assert_same(read(NEW).close, WHOLE.close)


@pytest.mark.parametrize("source", ["baostock", "tushare"])
@pytest.mark.parametrize("listed", [[], [(0, 0, 0)], [(0, 0, 1.25)]], ids=["no", "zero", "unfit"])
def test_a_reorganisation_is_named_and_no_action_is_stored(update, service, tmp_path, listed):
    # The prices are those of 000908.SZ on 2026-03-11.
    fallen = bars([6.37] * 18 + [4.36] * 5, DAYS)
    service.daily[PAUSED] = fallen.assign(preclose=fallen.close)
    service.dividends[PAUSED] = [(DAYS[18], *amounts) for amounts in listed]
    words = rf"{PAUSED}.* 6\.37 to 4\.36 on {DAYS[18]:%Y-%m-%d}.* reorganisation.* cash=0"
    with pytest.warns(UserWarning, match=words):
        assert update(PAUSED).actions[PAUSED] == 0
    assert not (tmp_path / "data/reference/actions.parquet").exists()
