"""The command line: flags, exit codes and messages. Libraries load only once the flags are known to be right."""

import contextlib
import dataclasses
import errno
import functools
import io
import itertools
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from sslspec import jobs
from sslspec.errors import InputError, Interrupted, SslspecError
from sslspec.io.bucket import in_bucket, local_run, with_urls
from sslspec.io.bucket_folder import working_copy
from sslspec.io.cache_folder import cache_bytes, cache_folder
from sslspec.runs.config_files import load_config, nearest_hint, packaged_configs, read_options, split_variant
from sslspec.runs.folder import flatten, locked, read_record
from sslspec.training.allocator import keep_freed_memory

HELP = """\
sslspec learns from radio spectrum without labels.

Catalogue a recording
  sslspec --config=explore --config.data.path=sweep.csv --workdir=runs/roof
  sslspec report --workdir=runs/roof                      redraw, after editing names.csv
  sslspec predict --model=runs/roof --input=tuesday.csv   apply a model to a new file
  sslspec export --workdir=runs/roof --output=roof.csv    named boxes; .sigmf-meta for IQ

Classify signals from few labels
  sslspec --config=classify --config.data.path=frames.npz --workdir=runs/mods
  sslspec suggest --workdir=runs/mods --count=50          what to label next, in suggestions.csv
  sslspec refit --workdir=runs/mods                       after filling in its label column

Look and compare
  sslspec info --input=sweep.csv [--output=picture.png]   what a file holds; alone, where the cache is
  sslspec configs [--config=explore]                      the packaged configs, or all keys of one
  sslspec sweep --config=pca --grid=cluster.k=5,10,23     a grid of runs, in one table
  sslspec prepare --config=sgssc                          only build the dataset

  --config=NAME[:variant]   a packaged config, or the path of one
  --config.KEY=VALUE        data.path (file, folder or glob; empty: simulated), data.fft_size, data.sample_rate_hz,
                            data.center_hz, data.timezone, cluster.k, seed, train.epochs, train.max_minutes, ...
  --workdir=FOLDER          local or gs://; default: a new one under runs/. The same command there resumes.
  --distributed             train on several hosts; outside Slurm and Cloud TPU add --coordinator=HOST:PORT,
                            --processes=N and --process_id=I"""

_BAD_INPUT, _FAILED, _INTERRUPTED = 2, 1, 130
_logger = logging.getLogger("sslspec")


@dataclasses.dataclass
class Arguments:
    overrides: dict[str, str]
    config: str = ""
    workdir: str = ""
    model: str = ""
    input: str = ""
    output: str = ""
    count: int = 50
    grid: Sequence[str] = ()
    distributed: bool = False
    coordinator: str | None = None
    processes: int | None = None
    process_id: int | None = None


@dataclasses.dataclass(frozen=True)
class Command:
    run: Callable[[Arguments], list[str]]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # `config.` stands for the overrides


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] == "help" or {"--help", "-h", "--helpshort", "--helpfull"} & set(words):
        print(HELP)
        return
    _set_up_process()
    arguments = Arguments({})
    try:
        command, arguments = parse(words)
        print(with_urls("\n".join(command.run(arguments))))
    except (Interrupted, KeyboardInterrupt) as error:
        flag = "" if any(word.startswith("--workdir") for word in words) else f" with --workdir={arguments.workdir}"
        advice = f"; to resume, run the same command{flag}" if arguments.workdir else ""
        _exit(f"{str(error) or 'stopped'}{advice}", _INTERRUPTED)
    except SslspecError as error:
        _exit(str(error), _BAD_INPUT if isinstance(error, InputError) else _FAILED)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        advice = "; make room, and run the same command" if error.errno == errno.ENOSPC else ""
        _exit(f"{place}{error.strerror or error}{advice}", _FAILED)
    except MemoryError:
        _exit("out of memory; try a smaller --config.train.batch_size", _FAILED)


def parse(words: list[str]) -> tuple[Command, Arguments]:
    name, words = ("train", words) if words[0].startswith("-") else (words[0], words[1:])
    if name not in COMMANDS:
        raise InputError(f"there is no command {name!r}{nearest_hint(name, COMMANDS) or '; see --help'}")
    command = COMMANDS[name]
    known = [flag for flag in command.required + command.optional if flag != "config."]
    overrides, rest, stream = {}, [], iter(words)
    for word in stream:
        if word.startswith("--config.") and "config." in command.optional:
            key, equals, value = word.removeprefix("--config.").partition("=")
            overrides[key] = _expand_home(value if equals else next(stream, ""))
        else:
            rest.append(word)
    values = flags.FlagValues()
    definers: dict[str, Any] = {"grid": flags.DEFINE_multi_string, "distributed": flags.DEFINE_boolean}
    definers |= dict.fromkeys(("count", "processes", "process_id"), flags.DEFINE_integer)
    for flag in known:
        definers.get(flag, flags.DEFINE_string)(flag, None, flag, flag_values=values)
    try:
        stray = values(["sslspec", *rest])[1:]
    except flags.UnrecognizedFlagError as error:
        keys = [f"config.{key}" for key in ("seed", "data.path", "cluster.k", "train.epochs", "train.max_minutes")]
        hint = nearest_hint(error.flagname, known + (keys if "config" in command.required else []), "--")
        raise InputError(f"{name} has no flag --{error.flagname}{hint or '; see --help'}") from None
    except flags.Error as error:
        raise InputError(str(error)) from None
    if stray:
        raise InputError(f"{stray[0]!r} belongs to no flag; put a glob or a name with spaces in quotes")
    given = {flag: _expand_home(values[flag].value) for flag in known if values[flag].value is not None}
    if missing := [flag for flag in command.required if not given.get(flag)]:
        raise InputError(f"{name} needs --{missing[0]}; see --help")
    return command, Arguments(overrides, **given)


def _train(arguments: Arguments) -> list[str]:
    config = load_config(arguments.config, arguments.overrides)
    writes = True
    if arguments.distributed:
        if not arguments.workdir:
            raise InputError("--distributed needs a --workdir that all hosts share")
        from sslspec.training import sharding

        sharding.join_hosts(arguments.coordinator, arguments.processes, arguments.process_id)
        writes = sharding.is_first_host()
    if config.notice:
        _logger.info(config.notice)
    name = Path(split_variant(arguments.config)[0]).stem
    return _in_workdir(arguments, functools.partial(jobs.run, config), name, writes=writes)


def _prepare(arguments: Arguments) -> list[str]:
    config = load_config(arguments.config, arguments.overrides)
    return jobs.prepare(config)


def _predict(arguments: Arguments) -> list[str]:
    options, model = read_options(arguments.overrides), local_run(arguments.model)
    return _in_workdir(arguments, lambda workdir: jobs.predict(model, arguments.input, workdir, options), "predict")


def _report(arguments: Arguments) -> list[str]:
    def redraw(workdir: Path) -> list[str]:
        read_record(workdir)  # so that no lock is left in a folder that holds no run
        with locked(workdir):
            return jobs.redraw(workdir)

    return _in_workdir(arguments, redraw)


def _export(arguments: Arguments) -> list[str]:
    from sslspec.runs.clustering.export import export

    output = _local_output(arguments)
    return _in_workdir(arguments, lambda workdir: export(_run_of("clustering", workdir), output))


def _suggest(arguments: Arguments) -> list[str]:
    from sslspec.classify.suggest import suggest

    return _in_workdir(
        arguments, lambda workdir: suggest(jobs.load_classifier, _run_of("classification", workdir), arguments.count)
    )


def _refit(arguments: Arguments) -> list[str]:
    from sslspec.classify.suggest import refit

    def act(workdir: Path) -> list[str]:
        recipe = read_record(_run_of("classification", workdir))["config"].get("recipe", "classify")
        return refit(jobs.classification_recipe(recipe), workdir)

    return _in_workdir(arguments, act)


def _info(arguments: Arguments) -> list[str]:
    lines = []
    if arguments.input:
        from sslspec.runs.info import describe_input

        thumbnail = _local_output(arguments) if arguments.output else None
        lines = describe_input(arguments.input, read_options(arguments.overrides), thumbnail)
    return [*lines, f"Cache: {cache_folder()} ({cache_bytes() / 1e6:,.0f} MB; safe to delete)"]


def _configs(arguments: Arguments) -> list[str]:
    if arguments.config:
        settings = flatten(load_config(arguments.config, arguments.overrides).to_dict())
        return [f"--config.{key}={value!r}" for key, value in settings.items()]
    return [f"{name:<16} {summary}" for name, summary in packaged_configs().items()]


def _sweep(arguments: Arguments) -> list[str]:
    from sslspec.runs.sweep import parse_grid, sweep

    run = functools.partial(sweep, jobs.run, arguments.config, arguments.overrides, parse_grid(arguments.grid))
    return _in_workdir(arguments, run, "sweep")


COMMANDS = {
    "train": Command(
        _train, ("config",), ("config.", "workdir", "distributed", "coordinator", "processes", "process_id")
    ),
    "predict": Command(_predict, ("model", "input"), ("config.", "workdir")),
    "report": Command(_report, ("workdir",)),
    "export": Command(_export, ("workdir", "output")),
    "suggest": Command(_suggest, ("workdir",), ("count",)),
    "refit": Command(_refit, ("workdir",)),
    "info": Command(_info, (), ("input", "output", "config.")),
    "configs": Command(_configs, (), ("config", "config.")),
    "sweep": Command(_sweep, ("config", "grid"), ("config.", "workdir")),
    "prepare": Command(_prepare, ("config",), ("config.",)),
}


def _in_workdir(
    arguments: Arguments, action: Callable[[Path], list[str]], name: str = "", *, writes: bool = True
) -> list[str]:
    """Act in --workdir, or in a new folder under runs/, which is noted in `arguments` for the advice on resuming."""
    stem = f"runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    arguments.workdir = arguments.workdir or next(name for name in names if not Path(name).exists())
    if not in_bucket(arguments.workdir):
        return action(Path(arguments.workdir))
    url = arguments.workdir.rstrip("/")
    with working_copy(url, writes=writes) as copy:
        try:
            return [line.replace(str(copy), url) for line in action(copy)]
        except SslspecError as error:
            raise type(error)(str(error).replace(str(copy), url)) from error


def _local_output(arguments: Arguments) -> Path:
    if in_bucket(arguments.output):
        raise InputError(f"--output={arguments.output} is in a bucket; write a local file, and copy that")
    return Path(arguments.output)


def _run_of(job: str, workdir: Path) -> Path:
    found = read_record(workdir)["config"]["job"]
    if found != job:
        raise InputError(f"{workdir} holds a {found} run, and this command is for {job}")
    return workdir


def _expand_home(value: Any) -> Any:
    # A shell leaves the ~ of --flag=~/file as it is.
    return str(Path(value).expanduser()) if isinstance(value, str) and value.startswith("~/") else value


def _set_up_process() -> None:
    if not _logger.handlers:
        _logger.addHandler(logging.StreamHandler())
    _logger.setLevel(logging.INFO)
    _logger.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that lacks µ or – must not fail a finished run
        sys.stdout.reconfigure(errors="replace")
    keep_freed_memory()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # When one read or write of a checkpoint fails, Orbax leaves the others to print a traceback each.
    sys.unraisablehook = _unless_left_by_orbax
    for name in ("absl", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    # JAX reads these when it is imported. Compiled programs are kept, so a second run starts sooner.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "compiled"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")


def _unless_left_by_orbax(unraisable: Any) -> None:
    if str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)


def _exit(message: str, code: int) -> None:
    with contextlib.suppress(OSError):
        print("sslspec:", " ".join(with_urls(message).splitlines()), file=sys.stderr)
    sys.exit(code)
