"""What a sweep's pickles need beyond themselves: files of data, and the user's own modules."""

import functools
import re
from types import FunctionType, ModuleType

from liushui import _remote
from liushui._data import Data
from liushui._sweep import relocation
from liushui._sweep.imports import modules_imported_by, own_files_reached
from liushui._sweep.own_code import is_own
from liushui._sweep.relocation import Layout

CODE = "code"
"""The folder of a layout from which the user's modules are imported."""

# These search pickles, where the text of indicators, attributes and code's constants all lies bare.
_NAMED = re.compile(rb"""of\s*\(\s*["']([^"']{1,40})["']""")
_PUT_TOGETHER = re.compile(rb"""of\s*\((?!\s*["'][\w.]+["'])|\x8c\x02of""")
_CODE = re.compile(rb"(?<!\d)\d{6}(?!\d)")
_DATA_KEY = re.compile(rb"\x8c\x10([0-9a-f]{16})")


class Inventory:
    def __init__(self) -> None:
        self._datas: dict[str, Data] = {}
        self._modules: set[str] = set()
        self._parcels: list[list[bytes]] = []
        self._local_copy = functools.cache(_remote.local_copy)
        self._found = functools.cache(_found)  # parcels share their large pieces

    def note_data(self, data: Data) -> tuple[object, str]:
        """Returns what `relocation.settle` takes."""
        local = relocation.without_urls(data, self._local_copy)
        key = relocation.key_of(local)
        self._datas.setdefault(key, local)
        return local.__getstate__(), key

    def note_code(self, value: FunctionType | type | ModuleType) -> None:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if is_own(module):
            self._modules.add(module or "")
            if isinstance(value, FunctionType):
                self._modules.update(modules_imported_by(value))

    def note_parcel(self, parcel: list[bytes]) -> None:
        self._parcels.append(parcel)

    def layout(self) -> Layout:
        layout = Layout()
        named: set[str] = set()
        codes: set[str] = set()
        for own_named, own_codes in set(map(self.symbols_in, self._parcels)):
            named |= own_named
            codes |= own_codes
        for data in self._datas.values():
            relocation.lay_out(layout, data, named, codes)
        files = own_files_reached(sorted(self._modules - {"__main__"}))
        layout.contents |= {f"{CODE}/{name}": file for name, file in files.items()}
        return layout

    def datas_in(self, parcel: list[bytes]) -> list[tuple[str, Data]]:
        """Each with its key, which is pickled with it."""
        keys = sorted(self._search(_DATA_KEY, parcel))
        return [(key, self._datas[key]) for key in keys if key in self._datas]

    def symbols_in(self, parcel: list[bytes]) -> tuple[frozenset[str], frozenset[str]]:
        """Those that `of` names; and if its text is put together later, every code in sight."""
        codes = self._search(_CODE, parcel) if self._search(_PUT_TOGETHER, parcel) else frozenset()
        return self._search(_NAMED, parcel), codes

    def _search(self, pattern: re.Pattern[bytes], parcel: list[bytes]) -> frozenset[str]:
        return frozenset().union(*(self._found(pattern, piece) for piece in parcel))


def _found(pattern: re.Pattern[bytes], piece: bytes) -> frozenset[str]:
    return frozenset(text.decode(errors="ignore") for text in pattern.findall(piece))
