"""Errors that a user can act on. The launcher prints each as one line, without a traceback."""


class SslspecError(Exception):
    """A run cannot go on, for a reason that the message names."""


class InputError(SslspecError, ValueError):
    """A file, a setting or an argument cannot be used."""


class TrainingError(SslspecError):
    """Training failed, for example with a loss that is not finite."""


class Interrupted(SslspecError):
    """A signal stopped training after a checkpoint was saved."""
