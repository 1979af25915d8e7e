"""Pickles programs and their inputs for the hosts."""

import functools
import io
import marshal
import operator
import pickle
import sys
import threading
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from vicinal.errors import InputError

_registry = threading.Lock()  # cloudpickle's list of modules to pickle by value is global
_CACHED = type(functools.cache(len))
_INSTALLED = {"site-packages", "dist-packages"}
_IMPORT_MACHINERY = {"__builtins__", "__loader__", "__spec__"}


class _Pickler(cloudpickle.Pickler):
    """Sends code by value if a host could not, or should not, import its module."""

    def __init__(self, file: io.BytesIO, remote: bool) -> None:
        super().__init__(file, protocol=5)  # this one keeps arrays read-only
        self.registered: list[ModuleType] = []
        self._remote = remote
        self._by_value = dict.fromkeys(cloudpickle.list_registry_pickle_by_value(), True)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file name, which tracebacks need
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, FunctionType | type):
            self._goes_by_value(value.__module__)
        elif type(value) is _CACHED and self._goes_by_value(value.__module__):
            decorator = functools.lru_cache(**value.cache_parameters())
            return operator.call, (decorator, value.__wrapped__)
        elif type(value) is ModuleType and self._goes_by_value(value.__name__):
            # Filled after it is made, unlike cloudpickle's, so modules may import each other.
            content = {k: v for k, v in vars(value).items() if k not in _IMPORT_MACHINERY}
            return ModuleType, (value.__name__,), content
        return super().reducer_override(value)

    def _goes_by_value(self, name: str) -> bool:
        if name not in self._by_value:
            module = sys.modules.get(name)
            self._by_value[name] = False
            if module and module.__name__ == name and _hosts_lack(module, self._remote):
                self._by_value[name] = True
                cloudpickle.register_pickle_by_value(module)
                self.registered.append(module)
        return self._by_value[name]


def _hosts_lack(module: ModuleType, remote: bool) -> bool:
    top = module.__name__.partition(".")[0]
    if top in ("vicinal", "numpy") or top in sys.stdlib_module_names:
        return False
    if "@py_builtins" in vars(module):  # a test module: importing it costs more than a short run
        return True
    if remote and _is_users_own(module):
        return True
    return not any(finder.find_spec(top, None) for finder in sys.meta_path)


def _is_users_own(module: ModuleType) -> bool:
    """Whether it is Python source, or a folder of it, that is not installed."""
    file = getattr(module, "__file__", None)
    if file and not file.endswith(".py"):
        return False
    places = [file] if file else getattr(module, "__path__", ())
    return any(_INSTALLED.isdisjoint(Path(place).parts) for place in places)


def ship(value: Any, what: str, remote: bool = False) -> bytes:
    """`remote` says that the hosts are on machines that do not have the user's files."""
    file = io.BytesIO()
    with _registry:
        pickler = _Pickler(file, remote)
        try:
            pickler.dump(value)
        except (pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{what} cannot be sent to another process ({error}); create such objects "
                "inside the program"
            ) from error
        finally:
            for module in pickler.registered:
                cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()
