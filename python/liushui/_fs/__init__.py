"""Files: scratch folders, atomic replacement, stamps, and mirrors of what lies behind a URL."""
