"""Libraries that only rare formats need, and that are too heavy to give to everyone."""

from types import ModuleType

from morphotype.errors import InputError
from morphotype.libraries import loaded


def from_extra(module: str, extra: str, files: str) -> ModuleType:
    try:
        return loaded(module)
    except ModuleNotFoundError as error:
        raise InputError(f'{files} need the extra `{extra}`; run pip install "morphotype[{extra}]"') from error
