"""Where the bench keeps what it makes, and how it says what it is doing."""

import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
WORKSPACE = REPOSITORY / "build" / "bench"


def progress(message: str) -> None:
    # Standard output carries only the Markdown.
    print(message, file=sys.stderr, flush=True)
