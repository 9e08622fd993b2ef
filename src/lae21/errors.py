"""The error that users can mend themselves."""


class InputError(ValueError):
    """A setting, argument or file is unusable. Commands print the message without a traceback."""
