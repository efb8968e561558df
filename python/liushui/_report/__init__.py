"""Self-contained HTML pages.

Each `*_page` module describes a result as sections of `blocks`, and `html` writes them out.
"""

from liushui._report.run_page import plot_run, write_run_page

__all__ = ["plot_run", "write_run_page"]
