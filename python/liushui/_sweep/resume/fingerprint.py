"""Hashes values and the code that they reach, alike in every process.

A pickle will not do: it names imported code rather than holding it, and its bytes depend on line
numbers and on the order of sets.
"""

import contextlib
import copyreg
import functools
import hashlib
import sys
import uuid
from collections import ChainMap
from collections.abc import Iterator, MappingView, MutableMapping
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from liushui._data.spec import DataSpec
from liushui._sweep.shipping.code_imports import (
    modules_imported_by,
    modules_imported_in,
    names_used,
    user_files_reached,
)
from liushui._sweep.shipping.user_code import is_user_module, user_modules

_ATOMS = (str, int, float, bool, complex, type(None))
_HEAP_TYPE = 1 << 9  # the flag of classes that were made at run time
_CLASS_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__slotnames__", "__annotations__"),
    *("__module__", "__doc__", "__firstlineno__"),
    *("__annotate_func__", "__annotations_cache__"),  # Python 3.14's form of __annotations__
}


class Fingerprint:
    """The hash of `value`, in `text`. What an earlier, `known` one covered is not hashed again."""

    def __init__(self, value: object, known: "Fingerprint | None" = None) -> None:
        self._hash = hashlib.sha256()
        self.modules: set[str] = set() if known is None else set(known.modules)
        """The modules that the user's functions refer to, or import."""
        self.has_filled_cache = False
        """Whether one of those functions has cached results, which no hash covers."""
        # The objects are kept so that their ids stay theirs.
        self._seen: MutableMapping[int, tuple[int, object]] = (
            {} if known is None else ChainMap({}, known._seen)
        )
        self._count: int = 0 if known is None else known._count
        try:
            self._add(value)
        except RecursionError:
            self._add_repr(uuid.uuid4())  # too deep to tell, so it never counts as unchanged
        self.text = self._hash.hexdigest()[:24]

    def _add_repr(self, *parts: object) -> None:
        self._hash.update(repr(parts).encode())

    def _add(self, value: Any) -> None:
        kind = type(value)
        if kind in _ATOMS:
            self._add_repr(value)
        elif kind in (bytes, bytearray):
            self._add_repr("bytes", len(value))
            self._hash.update(value)
        elif kind is tuple:
            self._add_all("tuple", value)
        elif kind in (set, frozenset):
            self._add_repr("set", sorted(Fingerprint(item, self).text for item in value))
        elif kind is CodeType:
            self._add_code(value)
        elif id(value) in self._seen:
            self._add_repr("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = self._count, value
            self._count += 1
            self._add_object(value)

    def _add_all(self, label: str, items: Any) -> None:
        self._add_repr(label, len(items))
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
        elif isinstance(value, DataSpec):
            self._add(value.identity())
        else:
            self._add(_state_of(value))

    def _add_code(self, code: CodeType) -> None:
        arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
        self._add_repr(
            code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, arguments
        )
        self._add(code.co_consts)

    def _add_function(self, function: FunctionType) -> None:
        module = function.__globals__.get("__name__")
        if is_user_module(module):
            self._add((function.__code__, function.__defaults__, function.__kwdefaults__))
            used = names_used(function.__code__)[0]
            self._add([(name, function.__globals__.get(name)) for name in used])
            imported = modules_imported_by(function)
            files = user_files_reached(imported)
            self._add([file.read_bytes() for file in files.values()])
            self.modules.update(imported, modules_imported_in(files.values()))
            for value in (*map(function.__globals__.get, used), *_closed_over(function)):
                self._note_use(value)
        else:
            self._add_repr(_name_and_version(module), function.__code__.co_qualname)
        self._add((function.__closure__, vars(function)))

    def _note_use(self, value: object) -> None:
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif callable(value):
            self.modules.add(str(getattr(value, "__module__", "")))
        if isinstance(value, functools._lru_cache_wrapper) and is_user_module(value.__module__):
            self.has_filled_cache |= value.cache_info().currsize > 0

    def _add_class(self, kind: type) -> None:
        if _is_installed(kind):
            self._add_repr(_name_and_version(kind.__module__), kind.__qualname__)
            return
        members = [pair for pair in vars(kind).items() if pair[0] not in _CLASS_BOOKKEEPING]
        self._add((kind.__name__, kind.__bases__, members))

    def _add_module(self, module: ModuleType) -> None:
        if is_user_module(module.__name__):
            self._add([pair for pair in vars(module).items() if not pair[0].startswith("__")])
        else:
            self._add_repr(_name_and_version(module.__name__))
        if getattr(module, "__dict__", {}).get("__file__") is None:
            # A folder with no __init__.py does not count as the user's, but its modules may.
            prefix, modules = f"{module.__name__}.", user_modules()
            self._add([modules[name] for name in sorted(modules) if name.startswith(prefix)])


def _closed_over(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # it is empty
            yield cell.cell_contents


def _is_installed(kind: type) -> bool:
    """Whether a library holds the class. One from `exec` or a factory may only name a library."""
    if is_user_module(kind.__module__):
        return False
    found: object = sys.modules[kind.__module__]
    for name in kind.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is kind or not kind.__flags__ & _HEAP_TYPE


def _state_of(value: Any) -> tuple[Any, ...]:
    """Returns the values that define an object: mostly those that pickling would keep."""
    if isinstance(value, property):
        return value.fget, value.fset, value.fdel
    if isinstance(value, functools.cached_property):
        return (value.func,)
    if isinstance(value, staticmethod | classmethod):
        return type(value), value.__func__
    try:
        if isinstance(value, CellType):
            return (value.cell_contents,)
        if isinstance(value, MappingView):
            return (list(value),)  # type: ignore[call-overload]
        if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
            # A library's wrapper holds caches, and the user's holds settings.
            return type(value), value.__wrapped__ if _is_installed(type(value)) else vars(value)
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = value.__reduce_ex__(4) if reducer is None else reducer(value)
    except Exception:
        return (type(value),)  # a lock or an open file: nothing that a result depends on
    if isinstance(reduced, str):
        return type(value), reduced
    return *reduced[:3], *(list(items or ()) for items in reduced[3:5])


def _name_and_version(module_name: str | None) -> tuple[str | None, str]:
    package = sys.modules.get(str(module_name).partition(".")[0])
    return module_name, str(getattr(package, "__dict__", {}).get("__version__"))
