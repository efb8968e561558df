"""Self-contained HTML pages.

Each `*_page` module describes a result as sections of `blocks`, and `html` writes them out.
"""

from liushui._report.audit_page import write_audit_page
from liushui._report.factor_page import write_factor_page
from liushui._report.run_page import plot_run, write_run_page
from liushui._report.sweep_page import write_sweep_page
from liushui._report.walk_forward_page import write_walk_forward_page

__all__ = [
    "plot_run",
    "write_audit_page",
    "write_factor_page",
    "write_run_page",
    "write_sweep_page",
    "write_walk_forward_page",
]
