"""Keeps a sweep's trials behind a URL, where files cannot be counted on to grow.

The log is a local file, whose new records go up every few seconds as a part with a name of its
own. So no writer disturbs another, and a driver that is run twice at worst repeats a record.
"""

import threading
import time
import uuid
from contextlib import AbstractContextManager, closing
from fnmatch import fnmatchcase
from pathlib import Path

from liushui._base.errors import Error
from liushui._fs.hadoop import Hadoop
from liushui._sweep.outcome import Outcome
from liushui._sweep.resume import log as local
from liushui._sweep.resume.log import Entry, TrialLog
from liushui.spark._session import active_session

_UPLOAD_SECONDS = 5.0
_CHUNK_BYTES = 1 << 20


class _RemoteLog(TrialLog):
    def __init__(self, path: Path, hadoop: Hadoop, url: str) -> None:
        super().__init__(path, durable=False)
        self._hadoop = hadoop
        self._url = url
        self._parts: list[str] = []
        self._uploaded = self._start
        self._failure: Exception | None = None
        self._ending = threading.Event()
        self._uploader = threading.Thread(target=self._upload_now_and_then, daemon=True)
        self._uploader.start()

    def add(self, context: dict[str, str], point: str, key: str, outcome: Outcome) -> Entry:
        entry = super().add(context, point, key, outcome)
        if self._failure is not None:
            raise self._failure
        return entry

    def take_back(self) -> None:
        self._stop_uploading()
        super().take_back()
        self._delete(self._parts)
        self._parts, self._uploaded, self._end = [], self._start, self._start

    def close(self) -> None:
        """Leaves one part for the whole run: a NameNode holds every file's name in memory."""
        self._stop_uploading()
        super().close()
        if self._uploaded < self._end or len(self._parts) > 1:
            self._upload_from(self._start)
            self._delete(self._parts[:-1])

    def _stop_uploading(self) -> None:
        self._ending.set()
        self._uploader.join()

    def _upload_now_and_then(self) -> None:
        try:
            while not self._ending.wait(_UPLOAD_SECONDS):
                if self._uploaded < self._end:
                    self._upload_from(self._uploaded)
        except Exception as error:
            self._failure = error

    def _upload_from(self, start: int) -> None:
        end, draft = self._end, self._path.with_name("part")
        with self._disk_errors(), self._path.open("rb") as whole, draft.open("wb") as part:
            whole.seek(start)
            for offset in range(start, end, _CHUNK_BYTES):
                part.write(whole.read(min(_CHUNK_BYTES, end - offset)))
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
        name = local.PARTS.replace("*", f"{stamp}-{uuid.uuid4().hex[:12]}")
        self._hadoop.upload(draft, f"{self._url}/{name}")
        draft.unlink()
        self._parts.append(name)
        self._uploaded = end

    def _delete(self, parts: list[str]) -> None:
        for name in parts:
            self._hadoop.delete(f"{self._url}/{name}")


def open_remote_log(url: str) -> AbstractContextManager[TrialLog]:
    hadoop = Hadoop(active_session(f"keep trials in {url}"))

    def make(path: Path) -> TrialLog:
        _download(hadoop, url, path.parent)
        local.check_folder(path.parent, url)
        if local.write_manifest(path.parent):
            hadoop.upload(path.with_name(local.MANIFEST), f"{url}/{local.MANIFEST}")
        return _RemoteLog(path, hadoop, url)

    return closing(local.temporary_log(make))


def _download(hadoop: Hadoop, url: str, folder: Path) -> None:
    """The manifest, and all the records as one file."""
    files = hadoop.files_under(url) if hadoop.exists(url) else []
    if any(file.is_root for file in files):
        raise Error(f"{url} is a file, but out must be a folder.")
    for file in sorted(files, key=lambda file: (file.modified, file.name)):
        if file.name == local.MANIFEST:
            hadoop.download(file.url, folder / local.MANIFEST)
        elif file.name == local.TRIALS or fnmatchcase(file.name, local.PARTS):
            hadoop.download(file.url, folder / "part")
            local.absorb(folder / "part", folder / local.TRIALS)
