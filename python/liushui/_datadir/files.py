"""Names, locks and atomic replacement: all that the store asks of the file system."""

import contextlib
import ctypes
import os
import re
import shutil
import sys
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from liushui._base.codes import codes_of
from liushui._base.errors import Error
from liushui._datadir.layout import aside_of
from liushui._fs.parquet_format import FORMAT, FORMAT_KEY, refuse_newer

_LOCKS = 32
_LOCK_SECONDS = 600
_NAME = re.compile(r"(?!_)[\w^]([\w.^=+-]{0,58}\w)?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def safe_name(what: str, name: object) -> str:
    """A name that is one visible file name on every system."""
    if not isinstance(name, str) or not _NAME.fullmatch(name) or _WINDOWS_DEVICE.fullmatch(name):
        raise Error(
            f"The {what} {name!r} cannot name a file. Use up to 60 letters, digits, dots, hyphens "
            "and underscores, starting and ending with a letter or digit."
        )
    return name


@contextlib.contextmanager
def writing(datadir: Path, path: Path) -> Iterator[None]:
    """Keeps other writers from `path`. Files share a few locks, so never hold two at once."""
    # Both codes of a company take one lock, since its file is renamed from one to the other.
    current, *former = codes_of(path.stem)
    name = f"{current}{path.suffix}" if former else path.name
    lock = os.path.join(datadir, ".locks", str(zlib.crc32(name.lower().encode()) % _LOCKS))
    try:
        with _locked(lock):
            if not path.parent.is_dir():
                path.parent.mkdir(parents=True, exist_ok=True)
            _recover(path)
            yield
    except TimeoutError:
        raise Error(f"Another process has held {lock} for ten minutes. Let it finish.") from None
    except OSError as error:
        cause = error.strerror or error
        raise Error(f"Cannot write {path}: {cause}. What was stored is still whole.") from error


if sys.platform == "win32":
    from filelock import FileLock

    def _locked(lock: str) -> contextlib.AbstractContextManager[object]:
        return FileLock(lock, timeout=_LOCK_SECONDS)

else:
    import fcntl

    @contextlib.contextmanager
    def _locked(lock: str) -> Iterator[None]:
        """FileLock does this too, but takes longer than it takes to write a year of bars."""
        if not os.path.exists(lock):
            os.makedirs(os.path.dirname(lock), exist_ok=True)
        file, deadline = (
            os.open(lock, os.O_RDWR | os.O_CREAT, 0o666),
            time.monotonic() + _LOCK_SECONDS,
        )
        try:
            while not _takes_lock(file):
                if time.monotonic() > deadline:
                    raise TimeoutError
                time.sleep(0.01)
            try:
                yield
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # a forked child may hold the file open
        finally:
            os.close(file)

    def _takes_lock(file: int) -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def read_file(path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            table = file.read(use_threads=False)
    except (OSError, ValueError, pa.ArrowException) as error:
        if isinstance(error, OSError) and error.errno:  # the system's fault, and not the file's
            raise Error(f"Cannot read {path}: {os.strerror(error.errno)}.") from error
        raise Error(
            f"{path} is not a readable Parquet file: {error}. Delete it, and import or download "
            "it again."
        ) from error
    refuse_newer(path, table.schema.metadata)
    return table


def encode(table: pa.Table, metadata: dict[bytes, bytes], *, dictionary: bool) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pq.write_table(
        table.replace_schema_metadata({**metadata, FORMAT_KEY: FORMAT}),
        sink,
        use_dictionary=dictionary,
        write_statistics=["date"],
        write_page_checksum=True,
    )
    return sink.getvalue()


def exists(path: Path) -> bool:
    """A disk that fails to answer must not pass for an empty one, which would be written over."""
    try:
        os.stat(path)
    except FileNotFoundError:
        return False
    return True


def put_file(path: Path, content: pa.Buffer, *, part: str = "") -> None:
    """With `part`, `path` is a folder and that file in it is written."""
    with _draft_of(path) as draft:
        # Only a write that replaces data has anything to lose in a power cut.
        _write(draft, content, durable=os.path.lexists(path / part))
        _publish(draft, path / part)


def put_folder(path: Path, parts: Iterator[tuple[str, pa.Buffer]]) -> None:
    with _draft_of(path) as draft:
        draft.mkdir()
        for name, content in parts:
            _write(draft / name, content, durable=os.path.lexists(path))
        _publish(draft, path)


def _recover(path: Path) -> None:
    """Clears a killed writer's draft, and undoes or finishes a swap that it left half done."""
    aside = aside_of(path)
    if exists(aside):
        if exists(path):
            _remove(aside)
        else:
            os.rename(aside, path)
    _remove(_draft_name(path))


def _draft_name(path: Path) -> Path:
    """The lock makes one name enough."""
    return path.with_name(f".{path.name}.draft")


@contextlib.contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    draft = _draft_name(path)
    try:
        yield draft
    finally:
        with contextlib.suppress(OSError):
            _remove(draft)


def _write(path: Path, content: pa.Buffer, *, durable: bool) -> None:
    with open(path, "wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def _publish(draft: Path, path: Path) -> None:
    if not (os.path.lexists(path) and (path.is_dir() or draft.is_dir())):
        os.replace(draft, path)
    elif not _exchange(draft, path):
        # No rename replaces a folder. Readers look for the old data under its second name.
        os.rename(path, aside_of(path))
        try:
            os.rename(draft, path)
        finally:
            _recover(path)


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two names in one step, where the system can."""
    if sys.platform != "linux":
        return False
    here, exchange = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and not rename(here, bytes(first), here, bytes(second), exchange)


def _remove(path: Path) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
