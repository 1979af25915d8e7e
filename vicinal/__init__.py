"""An emulator of synchronous networks: real processes and sockets, one result per seed."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, so that a vertex process,
# `vicinal --help` and the pytest plugin import only what they need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
