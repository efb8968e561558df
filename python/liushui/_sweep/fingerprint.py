"""Hashes values and the code that they reach, alike in every process.

A pickle will not do: it names imported code rather than holding it, and its bytes depend on line
numbers and on the order of sets.
"""

import dis
import functools
import hashlib
import importlib.util
import sys
import uuid
from collections import ChainMap
from collections.abc import MutableMapping
from pathlib import Path
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from liushui._data import Data
from liushui._sweep import sources
from liushui._sweep.own_code import is_own, is_own_file

_ATOMS = (str, int, float, bool, complex, type(None))
_HEAP_TYPE = 1 << 9  # the flag of classes that were made at run time
_CLASS_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__slotnames__", "__annotations__"),
    *("__module__", "__doc__", "__firstlineno__"),
}


class Fingerprint:
    """`known` is an earlier fingerprint. What it covered is only referred to, not hashed again."""

    def __init__(self, value: object, known: "Fingerprint | None" = None) -> None:
        self._hash = hashlib.sha256()
        # The objects are kept so that their ids stay theirs.
        self._seen: MutableMapping[int, tuple[int, object]] = (
            {} if known is None else ChainMap({}, known._seen)
        )
        self._count: int = 0 if known is None else known._count
        try:
            self._add(value)
        except RecursionError:
            self._text(uuid.uuid4())  # too deep to tell, so it never counts as unchanged
        self.text = self._hash.hexdigest()[:24]

    def _text(self, *parts: object) -> None:
        self._hash.update(repr(parts).encode())

    def _add(self, value: Any) -> None:
        kind = type(value)
        if kind in _ATOMS:
            self._text(value)
        elif kind in (bytes, bytearray):
            self._text("bytes", len(value))
            self._hash.update(value)
        elif kind is tuple:
            self._add_all("tuple", value)
        elif kind in (set, frozenset):
            self._text("set", sorted(Fingerprint(item, self).text for item in value))
        elif kind is CodeType:
            self._add_code(value)
        elif id(value) in self._seen:
            self._text("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = self._count, value
            self._count += 1
            self._add_object(value)

    def _add_all(self, label: str, items: Any) -> None:
        self._text(label, len(items))
        for item in items:
            self._add(item)

    def _add_object(self, value: Any) -> None:
        if type(value) is list:
            self._add_all("list", value)
        elif type(value) in (dict, MappingProxyType):
            self._add_all("dict", list(value.items()))
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, type):
            self._add_class(value)
        elif isinstance(value, ModuleType):
            self._add_module(value)
        elif isinstance(value, Data):
            self._add(sources.identity(value))
        else:
            self._add(_parts_of(value))

    def _add_code(self, code: CodeType) -> None:
        arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
        self._text(code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, arguments)
        self._add(code.co_consts)

    def _add_function(self, function: FunctionType) -> None:
        module = function.__globals__.get("__name__")
        if is_own(module):
            self._add((function.__code__, function.__defaults__, function.__kwdefaults__))
            used, imported = _names_used(function.__code__)
            self._add([(name, function.__globals__.get(name)) for name in used])
            self._add([_own_source(name) for name in imported])
        else:
            self._text(_library(module), function.__code__.co_qualname)
        self._add((function.__closure__, vars(function)))

    def _add_class(self, kind: type) -> None:
        if not is_own(kind.__module__) and _is_importable(kind):
            self._text(_library(kind.__module__), kind.__qualname__)
            return
        members = [pair for pair in vars(kind).items() if pair[0] not in _CLASS_BOOKKEEPING]
        self._add((kind.__name__, kind.__bases__, members))

    def _add_module(self, module: ModuleType) -> None:
        if is_own(module.__name__):
            self._add([pair for pair in vars(module).items() if not pair[0].startswith("__")])
        else:
            self._text(_library(module.__name__))


def _is_importable(kind: type) -> bool:
    """A class that `exec` or a factory made names a module that does not hold it."""
    found: object = sys.modules[kind.__module__]
    for name in kind.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is kind or not kind.__flags__ & _HEAP_TYPE


def _parts_of(value: Any) -> tuple[Any, ...]:
    if isinstance(value, property):
        return value.fget, value.fset, value.fdel
    if isinstance(value, functools.cached_property):
        return (value.func,)
    if isinstance(value, staticmethod | classmethod):
        return type(value), value.__func__
    try:
        if isinstance(value, CellType):
            return (value.cell_contents,)
        if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
            return type(value), value.__wrapped__
        reduced = value.__reduce_ex__(4)
    except Exception:
        return (type(value),)  # a lock or an open file: nothing that a result depends on
    if isinstance(reduced, str):
        return type(value), reduced
    return *reduced[:3], *(list(items or ()) for items in reduced[3:5])


@functools.lru_cache(maxsize=4096)
def _names_used(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that it reads, and the modules that it imports as it runs."""
    steps = list(dis.get_instructions(code))
    used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    imported = {step.argval for step in steps if step.opname == "IMPORT_NAME"}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_used, inner_imported = _names_used(inner)
            used.update(inner_used)
            imported.update(inner_imported)
    return sorted(used - {"__name__", "__file__"}), sorted(imported)


def _own_source(module_name: str) -> list[bytes]:
    """Of the whole package, since which parts of it will be imported is not known."""
    try:
        spec = importlib.util.find_spec(module_name.partition(".")[0])
    except (ImportError, ValueError):
        return []
    if spec is None or spec.name == "liushui" or (spec.origin and not is_own_file(spec.origin)):
        return []
    folders = spec.submodule_search_locations or ()
    files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
    return [file.read_bytes() for file in files or map(Path, filter(None, [spec.origin]))]


def _library(module_name: str | None) -> tuple[str | None, str]:
    package = sys.modules.get(str(module_name).partition(".")[0])
    return module_name, str(getattr(package, "__dict__", {}).get("__version__"))
