"""Text is read in blocks, and no cut between them changes it."""

import io

import pytest

import liushui as ls
from liushui._fs.text import decode, decode_blocks

ROWS = "000001.SZ,2023-03-01,10.25,a\r\n" * 40
NAMES = "000002.SZ,2023-03-01,9.5,万科Ａ\r\n600519.SH,2023-03-01,1800,贵州茅台\r\n" * 20
ENCODINGS = ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le", "utf-16-be"]


def in_blocks(content, size):
    return "".join(text for text, _ in decode_blocks(io.BytesIO(content), size, "t.csv"))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", [ROWS, NAMES, ROWS + NAMES + ROWS], ids=["ASCII", "all", "later"])
def test_every_block_size_gives_the_same_text(text, encoding):
    content = text.encode(encoding)
    assert decode(content, "t.csv") == text
    for size in range(256, 320, 2):
        assert in_blocks(content, size) == text


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("name", ["酒ETF", "银行Ⅱ", "é"])
def test_one_short_name_is_enough(name, encoding):
    text = f"symbol,date,value\n512690.SH,2023-03-01,{name}\n"
    assert decode(text.encode(encoding), "t.csv") == text


def test_a_file_that_changes_its_encoding_is_refused():
    with pytest.raises(ls.Error, match=r"t\.csv is not text"):
        in_blocks((NAMES + ROWS).encode() + NAMES.encode("gbk"), 256)


def test_a_folder_may_hold_binary_files_but_no_damaged_table(tmp_path):
    (tmp_path / "notes.dat").write_bytes(b"\xff\xd8\xff")
    (tmp_path / "readme.txt").write_bytes("Données: é\n".encode("latin-1"))
    (tmp_path / "600000.SH.csv").write_text("date,close\n2023-03-01,7.5\n2023-03-02,7.6\n")
    assert len(ls.import_data(tmp_path, tmp_path / "datadir", adjust="bfq").skipped) == 2
    (tmp_path / "600519.SH.csv").write_bytes(b"name,date,close\n\xc3\xa9\xcc,2023-03-01,7.5\n")
    with pytest.raises(ls.Error, match=r"600519\.SH\.csv is not text"):
        ls.import_data(tmp_path, tmp_path / "datadir", adjust="bfq")
