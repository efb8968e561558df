"""The Beijing clock. As in the engine, a time is a count of seconds since 1970 on it."""

import datetime as dt

DAY = 86_400
CLOSE = 15 * 3600  # of a session, after midnight
UTC_OFFSET = 8 * 3600
BEIJING = dt.timezone(dt.timedelta(seconds=UTC_OFFSET))
NANOSECONDS = 1_000_000_000  # in a second
