"""The launcher: its process, exit codes and messages. Libraries load only once the flags are known to be right."""

import contextlib
import errno
import io
import logging
import signal
import sys
import traceback
from collections.abc import Sequence
from types import FrameType
from typing import Any, NoReturn

from sslspec.cli.commands import COMMANDS, HELP
from sslspec.cli.flags import Arguments, parse
from sslspec.errors import InputError, Interrupted, SslspecError
from sslspec.io.bucket import with_urls
from sslspec.process import tune_process
from sslspec.training import hosts

_BAD_INPUT, _FAILED, _INTERRUPTED = 2, 1, 130
_logger = logging.getLogger("sslspec")


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] == "help" or {"--help", "-h", "--helpshort", "--helpfull"} & set(words):
        print(HELP)
        return
    _set_up_process()
    arguments, given_workdir = Arguments(), ""
    try:
        command, arguments = parse(words, COMMANDS)
        given_workdir = arguments.workdir
        if lines := command.run(arguments):
            print(with_urls("\n".join(lines)))
    except (Interrupted, KeyboardInterrupt) as error:
        flag = "" if given_workdir else f" with --workdir={arguments.workdir}"
        advice = f"; to resume, run the same command{flag}" if arguments.workdir else ""
        _exit(f"{str(error) or 'stopped'}{advice}", _INTERRUPTED, hosts_agree=isinstance(error, Interrupted))
    except Exception as error:
        if not (message := _explain(error)):
            if hosts.count() == 1:
                raise
            traceback.print_exc()
        _exit(message or repr(error), _BAD_INPUT if isinstance(error, InputError) else _FAILED)
    if arguments.exit_code:
        sys.exit(arguments.exit_code)


def _explain(error: Exception) -> str:
    """What the user can act on. Empty for a fault of the program's own, which deserves its traceback."""
    if isinstance(error, SslspecError):
        return str(error)
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        advice = "; make room, and run the same command" if error.errno == errno.ENOSPC else ""
        return f"{place}{error.strerror or error}{advice}"
    # XLA's errors differ only in their text.
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error):
        return "out of memory; try a smaller --config.train.batch_size"
    if hosts.count() > 1 and any(library in str(error) for library in ("Gloo", "NCCL")):
        return f"lost contact with another host; to resume, run the same command on all ({str(error)[:200]})"
    return ""


def _set_up_process() -> None:
    if not _logger.handlers:
        _logger.addHandler(logging.StreamHandler())
    _logger.setLevel(logging.INFO)
    _logger.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks µ or – must not fail a finished run
        sys.stdout.reconfigure(errors="replace")
    tune_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _on_unraisable
    for name in ("absl", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def _on_unraisable(unraisable: Any) -> None:
    """Python drops what a finaliser or a garbage-collection callback raises, and JAX has such a callback."""
    if unraisable.exc_type is KeyboardInterrupt:
        sys.setprofile(_interrupt_next_call)
    # When one read or write of a checkpoint fails, Orbax leaves the others to print a traceback each.
    elif str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)


def _interrupt_next_call(frame: FrameType, event: str, argument: Any) -> None:
    # A signal sent again could arrive within the hook, and be dropped too. Python unsets a profiler that raises.
    if event in ("call", "c_call") and frame.f_code is not _on_unraisable.__code__:
        raise KeyboardInterrupt


def _exit(message: str, code: int, *, hosts_agree: bool = False) -> NoReturn:
    line = " ".join(with_urls(message).splitlines())
    if hosts.count() > 1 and not hosts_agree:
        hosts.abandon(line, code)
    with contextlib.suppress(OSError):
        print("sslspec:", line, file=sys.stderr)
    sys.exit(code)
