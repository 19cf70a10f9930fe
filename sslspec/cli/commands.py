"""The commands: each one's flags and what it calls. Each imports only what it needs."""

import contextlib
import functools
import itertools
import logging
import time
from collections.abc import Callable
from pathlib import Path

from ml_collections import ConfigDict

from sslspec import jobs
from sslspec.cli.flags import Arguments, Command
from sslspec.errors import InputError, SslspecError
from sslspec.io.bucket import in_bucket, local_run
from sslspec.io.bucket_folder import working_copy
from sslspec.io.cache_folder import cache_bytes, cache_folder
from sslspec.io.fingerprint import digesting
from sslspec.runs.config_files import load_config, packaged_configs, read_options, reading_config, split_variant
from sslspec.runs.folder import flatten, locked, read_record
from sslspec.training import hosts

HELP = """\
sslspec learns from radio spectrum without labels.

List what is on a band
  sslspec --config=explore --config.data.path=sweep.csv --workdir=runs/roof
  sslspec view --workdir=runs/roof [--port=N]             its page, which saves what you name
  sslspec report --workdir=runs/roof                      redraw, after editing the names
  sslspec export --workdir=runs/roof --output=roof.csv    transmissions, or [--occupancy] [--transmission=ID]
Watch the air
  sslspec predict --model=runs/roof --input=tuesday.csv   what changed; with --fail_on_events, exit with 3 if any
  sslspec watch --model=runs/roof --input=-               the same live, from a pipe, a file or a folder
      [--learn_minutes=60] [--on_event=./alert] [--mqtt=HOST] [--keep_iq_mb=500] [--end_after_seconds=S]
  sslspec extend --model=runs/roof --input=tuesday.csv    learn what is new, and keep every name
Classify signals from few labels
  sslspec --config=classify --config.data.path=captures --workdir=runs/devices
  sslspec suggest --workdir=runs/devices --count=50       what to label next, in suggestions.csv
  sslspec refit --workdir=runs/devices                    after filling in its label column
Look and compare
  sslspec info --input=sweep.csv [--output=picture.png]   what a file holds; alone, where the cache is
  sslspec configs [--config=explore]                      the packaged configs, or all keys of one
  sslspec sweep --config=pca --grid=cluster.k=5,10,23     a grid of runs, in one table
  sslspec prepare --config=sgssc                          only build the dataset

  --config=NAME[:variant]   a packaged config, or the path of one
  --config.KEY=VALUE        data.path (file, folder or glob; empty: simulated), data.fft_size, data.sample_rate_hz,
                            data.center_hz, data.format, data.timezone, cluster.k, seed, train.epochs, ...
  --flagfile=FILE           more flags, one a line
  --import=MODULE           trust the outside code that a stored run names as module:Class
  --workdir=FOLDER          local or gs://; default: a new one under runs/. The same command there resumes.
  --distributed             train on several hosts; outside Slurm and Cloud TPU add --coordinator=HOST:PORT,
                            --processes=N and --process_id=I"""

_EVENTS_FOUND = 3
_logger = logging.getLogger("sslspec")


def _train(arguments: Arguments) -> list[str]:
    config = load_config(arguments.config, arguments.overrides)
    name = Path(split_variant(arguments.config)[0]).stem
    with digesting(config.data.path), _all_hosts(arguments) if arguments.distributed else contextlib.nullcontext():
        if config.notice:
            _logger.info(config.notice)
        return _in_workdir(arguments, functools.partial(jobs.run, config), name, writes=hosts.is_first())


def _all_hosts(arguments: Arguments) -> contextlib.AbstractContextManager[None]:
    if not arguments.workdir:
        raise InputError("--distributed needs a --workdir that all hosts share")
    from sslspec.training.cluster import joined

    return joined(arguments.coordinator, arguments.processes, arguments.process_id)


def _prepare(arguments: Arguments) -> list[str]:
    config = load_config(arguments.config, arguments.overrides)
    return jobs.prepare(config)


def _predict(arguments: Arguments) -> list[str]:
    options, model = read_options(arguments.overrides), local_run(arguments.model)
    if arguments.fail_on_events:
        jobs.load_cataloguer(model).require_baseline()

    def act(workdir: Path) -> list[str]:
        from sslspec.results.events import count_events

        lines = jobs.predict(model, arguments.input, workdir, options)
        arguments.exit_code = _EVENTS_FOUND if arguments.fail_on_events and count_events(workdir) else 0
        return lines

    with digesting(arguments.input):
        return _in_workdir(arguments, act, "predict")


def _watch(arguments: Arguments) -> list[str]:
    """Its standard output holds nothing but the events."""
    from sslspec.watch.couriers import print_line
    from sslspec.watch.job import WatchOptions, watch

    if in_bucket(arguments.workdir) or in_bucket(arguments.input):
        raise InputError("watch reads and writes only on this machine, not in a bucket")
    options, given = (
        WatchOptions(**{flag: getattr(arguments, flag) for flag in _WATCH_FLAGS}),
        read_options(arguments.overrides),
    )
    run = local_run(arguments.model) if arguments.model else None
    model = jobs.load_cataloguer(run) if run else load_config("explore", arguments.overrides)

    def act(workdir: Path) -> list[str]:
        watch(model, arguments.input, workdir, given, options, {"standard output": print_line}, run)
        return []

    return _in_workdir(arguments, act, "watch")


def _extend(arguments: Arguments) -> list[str]:
    options, model = read_options(arguments.overrides), local_run(arguments.model)
    return _in_workdir(arguments, lambda workdir: jobs.extend(model, arguments.input, workdir, options), "extend")


def _report(arguments: Arguments) -> list[str]:
    def redraw(workdir: Path) -> list[str]:
        read_record(workdir)  # so that no lock is left in a folder that holds no run
        with locked(workdir):
            return jobs.redraw(workdir)

    return _in_workdir(arguments, redraw)


def _view(arguments: Arguments) -> list[str]:
    from sslspec.view.command import view

    if in_bucket(arguments.workdir):
        raise InputError(f"--workdir={arguments.workdir} is in a bucket; copy it to this machine, and view that")
    return view(Path(arguments.workdir), arguments.port)


def _export(arguments: Arguments) -> list[str]:
    from sslspec.runs.clustering.export import export

    output = _local_output(arguments)
    return _in_workdir(
        arguments,
        lambda workdir: export(
            _run_of("clustering", workdir), output, occupancy=arguments.occupancy, transmission=arguments.transmission
        ),
    )


def _suggest(arguments: Arguments) -> list[str]:
    from sslspec.classify.suggest import suggest

    return _in_workdir(
        arguments, lambda workdir: suggest(jobs.load_classifier, _run_of("classification", workdir), arguments.count)
    )


def _refit(arguments: Arguments) -> list[str]:
    from sslspec.classify.refit import refit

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


def _named_config(arguments: Arguments) -> ConfigDict:
    return load_config(arguments.config, arguments.overrides) if arguments.config else ConfigDict()


def _reading_config(arguments: Arguments) -> ConfigDict:
    return reading_config()


def _first_cell_config(arguments: Arguments) -> ConfigDict:
    from sslspec.runs.sweep import cell_config, parse_grid

    return cell_config(
        arguments.config, arguments.overrides, {key: values[0] for key, values in parse_grid(arguments.grid).items()}
    )


_WATCH_FLAGS = ("learn_minutes", "on_event", "mqtt", "keep_iq_mb", "end_after_seconds")
_HOST_FLAGS = ("distributed", "coordinator", "processes", "process_id")
COMMANDS = {
    "train": Command(_train, ("config",), ("workdir", *_HOST_FLAGS), _named_config),
    "predict": Command(_predict, ("model", "input"), ("workdir", "fail_on_events"), _reading_config),
    "watch": Command(_watch, ("input",), ("model", "workdir", *_WATCH_FLAGS), _reading_config),
    "extend": Command(_extend, ("model", "input"), ("workdir",), _reading_config),
    "report": Command(_report, ("workdir",)),
    "view": Command(_view, ("workdir",), ("port",)),
    "export": Command(_export, ("workdir", "output"), ("occupancy", "transmission")),
    "suggest": Command(_suggest, ("workdir",), ("count",)),
    "refit": Command(_refit, ("workdir",)),
    "info": Command(_info, (), ("input", "output"), _reading_config),
    "configs": Command(_configs, (), ("config",), _named_config),
    "sweep": Command(_sweep, ("config", "grid"), ("workdir",), _first_cell_config),
    "prepare": Command(_prepare, ("config",), (), _named_config),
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
