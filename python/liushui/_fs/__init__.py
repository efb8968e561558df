"""Files: scratch folders, atomic replacement, stamps, text, and mirrors of remote folders."""
