"""What an update stores about calendars, funds, indices and delisting periods."""

import pandas as pd
import pytest

from fake_vendors import STOCK
from vendor_fixtures import pauses, ports, read, service, update  # noqa: F401


@pytest.mark.parametrize("source", ["baostock"])
@pytest.mark.parametrize(("holidays", "last"), [(18, "2024-12-31"), (0, "2023-12-29")])
def test_in_december_next_years_calendar_is_kept_if_it_has_its_holidays(
    service, update, read, holidays, last
):
    weekdays = pd.bdate_range("2023-03-01", "2024-12-31").as_unit("ns")
    service.sessions = weekdays.drop(pd.bdate_range("2024-02-01", periods=holidays))
    update([STOCK], end_date="2023-12-29")
    assert service.asked("query_trade_dates 2024-12-31")
    assert read("calendar")["date"].max() == pd.Timestamp(last)
