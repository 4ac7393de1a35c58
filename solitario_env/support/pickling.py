"""Turning a policy into bytes and back, with all that it uses of the user's own code and data.

Whatever goes to a worker or into a run's folder goes through here. `torch.load` takes this module
in place of `pickle`.
"""

import io
import pickle
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property, lru_cache, partial
from types import ModuleType
from typing import Any

import cloudpickle

from solitario_env.support.user_modules import user_modules

#: The functions by which cloudpickle's pickles make a class. Their last argument but one is an id.
_CLASS_MAKERS = ("_make_skeleton_class", "_make_skeleton_enum")
_OF_THE_IMPORT_SYSTEM = ("__builtins__", "__loader__", "__spec__", "__path__")
_CACHED_FUNCTION = type(cache(len))

_registry_lock = threading.RLock()  # cloudpickle's registry belongs to the whole process.


def dumps(value: Any) -> bytes:
    """Pickle a value, and copy into the pickle whatever it uses of the user's modules.

    cloudpickle alone would only name a function of such a module, and so lose any weights there.
    """
    file = io.BytesIO()
    with _user_modules_by_value() as names:
        _Pickler(file, names).dump(value)
    return file.getvalue()


def loads(data: bytes) -> Any:
    return Unpickler(io.BytesIO(data)).load()


class Unpickler(pickle.Unpickler):
    """Gives each pickle its own copy of the classes in it.

    cloudpickle gives each class an id. If the process has a class with that id, loading overwrites
    its methods, and with them the globals that they read. So we pass no id.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if module.startswith("cloudpickle") and name in _CLASS_MAKERS:
            return partial(_with_no_id, found)
        return found


def _with_no_id(make_class: Any, *arguments: Any) -> Any:
    *definition, _class_id, extra = arguments
    return make_class(*definition, None, extra)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """It also copies what cloudpickle cannot: cached functions, and modules that import each other.

    A cached function would be pickled by its name, and then not be found in another program.
    """

    def __init__(self, file: io.BytesIO, user_module_names: set[str]) -> None:
        super().__init__(file)
        self._names = user_module_names

    def reducer_override(self, value: Any) -> Any:
        if type(value) is ModuleType and self._is_users(value):
            state = {k: v for k, v in vars(value).items() if k not in _OF_THE_IMPORT_SYSTEM}
            return ModuleType, (value.__name__,), state
        if isinstance(value, cached_property):  # It holds a lock before Python 3.12.
            return cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, _CACHED_FUNCTION) and value.__module__ in {"__main__", *self._names}:
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)

    def _is_users(self, module: ModuleType) -> bool:
        """The helpers of a Python file are imported only while that file is in use."""
        return module.__name__ in self._names or sys.modules.get(module.__name__) is not module


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    """Stored policies name this function, so it must stay where it is."""
    return lru_cache(**parameters)(function)


@contextmanager
def _user_modules_by_value() -> Iterator[set[str]]:
    with _registry_lock, ExitStack() as stack:
        names = set(user_modules())
        for name in names - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        yield names
