"""`report`, for the results whose page takes no option of its own."""

import os
from pathlib import Path


class Reportable:
    def report(
        self,
        title: str | None = None,
        output_path: str | os.PathLike[str] | None = None,
        *,
        language: str | None = None,
    ) -> Path:
        """Write one HTML file that works offline, and return its path.

        Args:
            title: The page's heading.
            output_path: A file or a folder, by default `reports/`.
            language: "zh" or "en", by default the system's.
        """
        from liushui._report import write_page

        return write_page(self, title, output_path, language)
