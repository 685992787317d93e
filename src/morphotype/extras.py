"""Libraries that only rare formats need, and that are too heavy to give to everyone."""

from importlib import import_module
from types import ModuleType

from morphotype.errors import InputError


def from_extra(module: str, extra: str, files: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f'{files} need the extra `{extra}`; run pip install "morphotype[{extra}]"') from error
