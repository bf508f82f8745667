"""The error that users see."""


class InputError(Exception):
    """Something that the user gave us is wrong. The message names the cause, in one line."""
