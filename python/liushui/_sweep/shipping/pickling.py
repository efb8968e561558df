"""Pickles strategies and data for other processes.

The user's code goes by value, as it is in memory now. So a worker imports no script, sees
globals that were changed after import, and starts each trial from fresh classes and globals.
"""

import contextlib
import pickle
import tempfile
import threading
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

import cloudpickle

from liushui._base.errors import failing_as
from liushui._data.spec import DataSpec
from liushui._sweep.shipping import relocation
from liushui._sweep.shipping.inventory import Inventory
from liushui._sweep.shipping.user_code import user_modules

Pickled: TypeAlias = list[bytes]
"""A pickle, in pieces that are shared with other pickles."""

_REGISTRY_LOCK = threading.Lock()
_CLASS_MAKERS = ("_make_skeleton_class", "_make_skeleton_enum")


class Pickler:
    """Keeps equal pieces once, so that a large table which every trial holds is not multiplied."""

    def __init__(self) -> None:
        self.inventory = Inventory()
        self._pieces: dict[bytes, bytes] = {}

    def dumps(self, value: object, what: str) -> Pickled:
        """`what` names the value, should it prove impossible to pickle."""
        # Modules go by name instead if one holds something, such as a lock, that cannot be pickled.
        with contextlib.suppress(Exception):
            return self._pickle(value, user_modules())
        problem = f"{what} cannot be pickled, so it cannot be sent to a worker"
        advice = "Open files, locks and connections where they are used, such as in on_start."
        with failing_as(problem, Exception, advice=advice):
            return self._pickle(value, {})

    def _pickle(self, value: object, by_value: dict[str, ModuleType]) -> Pickled:
        sink = _Sink()
        with _pickled_by_value(by_value):
            _ByValuePickler(sink, by_value, self.inventory).dump(value)
        return [self._pieces.setdefault(piece, piece) for piece in sink.pieces]


def unpickle(pickled: Pickled) -> Any:
    return pickle.loads(b"".join(pickled))


class _Sink:
    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, piece: Any) -> None:
        self.pieces.append(bytes(piece.raw() if isinstance(piece, pickle.PickleBuffer) else piece))


class _ByValuePickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, sink: _Sink, by_value: dict[str, ModuleType], inventory: Inventory) -> None:
        super().__init__(sink)
        self._inventory = inventory
        self._by_value = by_value

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, tempfile.TemporaryDirectory):
            return type(None), ()  # the files of `Data.from_frame` stay their maker's to delete
        if isinstance(value, DataSpec):
            state = self._inventory.note_data(value)
            return object.__new__, (type(value),), state, None, None, relocation.restore_data
        if isinstance(value, FunctionType | type | ModuleType):
            self._inventory.note_code(value)
        if isinstance(value, ModuleType) and self._by_value.get(value.__name__) is value:
            contents = {name: item for name, item in vars(value).items() if name != "__builtins__"}
            return _ModuleCopy, (self.globals_ref.setdefault(id(vars(value)), {}),), contents
        reduced = super().reducer_override(value)
        if isinstance(reduced, tuple) and getattr(reduced[0], "__name__", "") in _CLASS_MAKERS:
            # Given the class's identity, loading would rewrite the class that is already there.
            *definition, _identity, extra = reduced[1]
            return reduced[0], (*definition, None, extra), *reduced[2:]
        return reduced


class _ModuleCopy:
    """Stands for a module: its attributes are the very globals of its copied functions."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.__dict__ = names


@contextlib.contextmanager
def _pickled_by_value(modules: dict[str, ModuleType]) -> Iterator[None]:
    with _REGISTRY_LOCK, contextlib.ExitStack() as stack:
        for name in modules.keys() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, modules[name])
        yield
