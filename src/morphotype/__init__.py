"""From 3D scans of bodies or feet to decisions: faulty scans, body types, sizes and boundary cases."""

from importlib import import_module
from typing import Any

import lazy_loader

# The stub beside this file lists the public names. Each is imported on first use, so that the command starts at once.
_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    return import_module("importlib.metadata").version(__name__) if name == "__version__" else _public(name)
