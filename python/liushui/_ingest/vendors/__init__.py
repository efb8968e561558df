"""Downloads raw bars, corporate actions, listings and the calendar into a datadir."""
