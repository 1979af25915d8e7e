"""Pickles programs and their inputs for the hosts."""

import io
import pickle
import sys
import threading
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from vicinal.errors import InputError

_registry = threading.Lock()  # cloudpickle's list of modules to pickle by value is global


class _Pickler(cloudpickle.Pickler):
    """Sends code by value if a host could not, or should not, import its module."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)  # this one keeps arrays read-only
        self.registered: list[ModuleType] = []
        self._seen = set(cloudpickle.list_registry_pickle_by_value())

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType | type) and value.__module__ not in self._seen:
            self._seen.add(value.__module__)
            module = sys.modules.get(value.__module__)
            if module and module.__name__ == value.__module__ and _by_value(module):
                cloudpickle.register_pickle_by_value(module)
                self.registered.append(module)
        return super().reducer_override(value)


def _by_value(module: ModuleType) -> bool:
    if module.__name__.partition(".")[0] in ("vicinal", "numpy", *sys.stdlib_module_names):
        return False
    if "@py_builtins" in vars(module):  # a test module: importing it costs more than a short run
        return True
    top = module.__name__.partition(".")[0]
    return not any(finder.find_spec(top, None) for finder in sys.meta_path)


def ship(value: Any, what: str) -> bytes:
    file = io.BytesIO()
    with _registry:
        pickler = _Pickler(file)
        try:
            pickler.dump(value)
        except (pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{what} cannot be sent to another process ({error}); create such objects "
                "inside the program, or run with workers=0"
            ) from error
        finally:
            for module in pickler.registered:
                cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()
