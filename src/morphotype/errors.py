"""The errors that users are meant to read. Each message gives the cause and the remedy."""


class MorphotypeError(Exception):
    """Base of all errors that come from the input or the call, not from a fault in this package."""


class InputError(MorphotypeError, ValueError):
    """A file or an array cannot be used."""


class SettingsError(MorphotypeError, ValueError):
    """The call is wrong: an unknown setting, a missing column, an output folder that is not ours."""


class NothingUsableError(MorphotypeError):
    """No input could be analysed."""
