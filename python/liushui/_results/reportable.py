"""`report`, for the results whose page takes no option of its own."""

import os
from pathlib import Path
from typing import ClassVar


class Reportable:
    _page_writer: ClassVar[str]
    """A function of `_report`. It is only named, since importing that package is slow."""

    def report(
        self,
        title: str | None = None,
        output_path: str | os.PathLike[str] | None = None,
        *,
        language: str | None = None,
    ) -> Path:
        """Write one HTML file that works offline, by default under `reports/`. Returns its path.

        `language` is "zh" or "en", by default the system's.
        """
        from liushui import _report

        path: Path = getattr(_report, self._page_writer)(self, title, output_path, language)
        return path
