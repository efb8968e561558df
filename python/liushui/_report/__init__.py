"""Self-contained HTML pages.

Each `*_page` module describes a result as sections of `blocks`, and `html` writes them out.
"""

from functools import singledispatch
from pathlib import Path

from liushui._report.audit_page import write_audit_page
from liushui._report.factor_page import write_factor_page
from liushui._report.html import OutputPath
from liushui._report.run_page import plot_run, write_run_page
from liushui._report.sweep_page import write_sweep_page
from liushui._report.walk_forward_page import write_walk_forward_page

__all__ = ["plot_run", "write_page", "write_sweep_page"]


@singledispatch
def write_page(
    result: object, title: str | None, output_path: OutputPath, language: str | None
) -> Path:
    """Writes the page that suits the type of `result`, and returns its path."""
    raise TypeError(f"There is no page for a {type(result).__name__}.")


for _writer in (write_run_page, write_walk_forward_page, write_audit_page, write_factor_page):
    write_page.register(_writer)  # for the annotated type of its first argument
