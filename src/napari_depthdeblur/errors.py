"""The one error that users are expected to meet."""


class InputError(ValueError):
    """A photo, scribble, setting or file that cannot be used. The message is one line naming the cause."""
