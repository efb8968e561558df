"""The Beijing clock. As in the engine, a time is a count of seconds since 1970 on it."""

import datetime as dt

from liushui._base.native import core

DAY = core.SECONDS_PER_DAY
CLOSE = core.MARKET_CLOSE  # seconds after midnight
UTC_OFFSET = core.BEIJING_OFFSET
BEIJING = dt.timezone(dt.timedelta(seconds=UTC_OFFSET))
NANOSECONDS = 1_000_000_000  # in a second
