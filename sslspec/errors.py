"""Errors that a user can act on. The launcher prints each as one line, without a traceback."""

import sysconfig
import traceback
from pathlib import Path


class SslspecError(Exception):
    """A run cannot go on, for a reason that the message names. It is the base of all sslspec's errors.

    Example:
        >>> import sslspec
        >>> issubclass(sslspec.InputError, sslspec.SslspecError)
        True
    """


class InputError(SslspecError, ValueError):
    """A file, a setting or an argument cannot be used. It is a `ValueError` too.

    Example:
        >>> import sslspec
        >>> sslspec.load_recording("sweep.csv", fft_size=1)
        Traceback (most recent call last):
        sslspec.errors.InputError: fft_size must be from 2 to 2,097,152, not 1
    """


class TrainingError(SslspecError):
    """Training failed, for example with a loss that is not finite."""


class Interrupted(SslspecError):
    """A signal stopped training after a checkpoint was saved."""


def blame(error: BaseException) -> str:
    """An error in one line, with the last place that it passed in a user's own code."""
    libraries = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib")), str(Path(__file__).parent), "<")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(libraries)]
    own = [frame for frame in frames if "site-packages" not in frame.filename]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {str(error).strip().partition('\n')[0]}{place}"
