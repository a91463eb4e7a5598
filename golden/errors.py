"""The errors that a user can cause."""


class TokrtlError(Exception):
    """A usage or input error. The message names the cause."""


class UnsupportedError(TokrtlError):
    """The source uses something that the hardware cannot reproduce."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} is not supported")


def unknown_step(step: object) -> TypeError:
    """For code that handles each kind of step, and meets one that it was not written for."""
    return TypeError(f"{type(step).__name__} is no kind of step that is known here")
