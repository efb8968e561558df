"""Downloads raw bars, corporate actions, listings and the calendar into a datadir."""

from liushui._ingest.vendors.run import update

__all__ = ["update"]
