"""The modules that this process has imported."""

import sys


def module_files(skip: int = 0) -> dict[str, str]:
    """Each module's file, by name. `skip` leaves out so many of those imported first."""
    modules = list(sys.modules.items())[skip:]
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in modules}
    return {name: file for name, file in files.items() if type(file) is str}
