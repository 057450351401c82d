"""The error that commands and stages show without a traceback."""


class InputError(ValueError):
    """A file or setting cannot be used. The message names it and says why."""
