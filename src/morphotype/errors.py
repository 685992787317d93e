"""The errors that users are meant to read. Each message gives the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_DETAIL = 200


class MorphotypeError(Exception):
    """Base of all errors that come from the input or the call, not from a fault in this package.

    Examples
    --------
    >>> issubclass(mt.InputError, mt.MorphotypeError)
    True
    """


class InputError(MorphotypeError, ValueError):
    """A file or an array cannot be used.

    `source` names the file, and `detail` may quote it. They are kept apart from `problem`, which names nobody.

    Examples
    --------
    >>> str(mt.InputError("it is empty", source="a.obj"))
    'a.obj: it is empty'
    """

    def __init__(self, problem: str, detail: object = "", source: object = "") -> None:
        self.problem, self.detail, self.source = problem, " ".join(str(detail).split())[:_LONGEST_DETAIL], str(source)
        super().__init__(self.problem, self.detail, self.source)

    def __str__(self) -> str:
        text = f"{self.problem} ({self.detail})" if self.detail else self.problem
        return f"{self.source}: {text}" if self.source else text


class FaultyInputError(InputError):
    """A file can be read, but what it shows is not whole."""


class SettingsError(MorphotypeError, ValueError):
    """The call is wrong: an unknown setting, a missing column, an output folder that is not ours.

    Examples
    --------
    >>> mt.run("no-such-folder")
    Traceback (most recent call last):
    morphotype.errors.SettingsError: no-such-folder...
    """


class NothingUsableError(MorphotypeError):
    """No input could be analysed.

    Examples
    --------
    >>> issubclass(mt.NothingUsableError, mt.MorphotypeError)
    True
    """


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of the file before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(error.problem, error.detail, source) from error


@contextmanager
def as_wrong_call() -> Iterator[None]:
    """A file that a setting names is part of the call, so any `InputError` becomes a `SettingsError`."""
    try:
        yield
    except InputError as error:
        raise SettingsError(str(error)) from error
