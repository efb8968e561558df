"""Turns the bytes of users' files into text."""

import codecs
from collections.abc import Iterator
from typing import BinaryIO

from liushui._base.errors import Error

ENCODING_NAMES = {
    "utf_8": "UTF-8",
    "gb18030": "GBK",
    **dict.fromkeys(("utf_16", "utf_16_le", "utf_16_be"), "UTF-16"),
}
"""The encodings that are read, likeliest first, and the names by which users know them."""


class NotTextError(Error):
    def __init__(self, path: object) -> None:
        super().__init__(
            f"{path} is not text in UTF-8, GBK or UTF-16. Save it as UTF-8 or, if it was cut short "
            "or damaged, export it again."
        )


def decode(content: bytes, path: object) -> str:
    """The text of a whole file, without its byte-order mark. `path` is for the error."""
    return content.decode(_encoding_of(content, path)).removeprefix("\ufeff")


def decode_blocks(file: BinaryIO, size: int, path: object) -> Iterator[tuple[str, str]]:
    """The text of about `size` bytes at a time, an even number, each with its encoding.

    The first block that is more than ASCII settles the encoding for the rest.
    """
    is_settled = False
    while block := _whole_characters(file, size):
        if not is_settled:
            encoding = _encoding_of(block, path)
            is_settled = encoding != "utf_8" or not block.isascii()
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            text = decoder.decode(block, final=len(block) < size)
        except UnicodeDecodeError:
            raise NotTextError(path) from None
        yield text.removeprefix("\ufeff"), encoding


def _encoding_of(content: bytes, path: object) -> str:
    from charset_normalizer import from_bytes  # most runs read no text, and it is slow to load

    # Nearly any bytes are valid UTF-16, damaged GBK too. But a real digit or line end has a NUL.
    allowed = list(ENCODING_NAMES) if b"\0" in content else ["utf_8", "gb18030"]
    # Tables look like noise to it, and its `best()` takes a short one with 酒ETF in UTF-8 for GBK.
    # So the threshold rules out only what has a NUL in every other byte, and our order decides.
    matches = from_bytes(
        content,
        steps=1,
        chunk_size=64,
        threshold=3.0,
        cp_isolation=allowed,
        preemptive_behaviour=False,
    )
    if not matches:
        raise NotTextError(path)
    order = list(ENCODING_NAMES.values())
    return min((match.encoding for match in matches), key=lambda e: order.index(ENCODING_NAMES[e]))


def _whole_characters(file: BinaryIO, size: int) -> bytes:
    """Reads on to an even length and a byte below "0", which ends a character in each encoding."""
    pieces = [file.read(size)]
    while pieces[-1][-1:] >= b"0" and len(pieces) < size:
        pieces.append(file.read(2))
    return b"".join(pieces)
