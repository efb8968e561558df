"""Downloads raw bars, corporate actions, listings and the calendar into a datadir."""

from liushui._update.run import update

__all__ = ["update"]
