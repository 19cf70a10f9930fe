"""The watch from end to end: claim the folder, learn if there is no model, and go on where the last one stopped."""

import contextlib
import dataclasses
import json
import logging
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from ml_collections import ConfigDict
from threadpoolctl import threadpool_limits

from sslspec.activity.units import format_duration
from sslspec.errors import InputError
from sslspec.explore import recipe
from sslspec.explore.model import ExploreModel
from sslspec.io.live import follow
from sslspec.io.recordings import reader_arguments
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.saved_model import SavedModel
from sslspec.results.events import EVENTS_FILE
from sslspec.runs.clustering.job import Cataloguer
from sslspec.runs.folder import claim
from sslspec.watch.couriers import Courier, Receiver, command_receiver, mqtt_receiver
from sslspec.watch.journal import Journal
from sslspec.watch.learning import learn
from sslspec.watch.source import START, Item, Mark, parts_after, read_ahead
from sslspec.watch.watcher import Watcher

_PATIENCE_SECONDS = 10.0  # with a receiver that fails, once the input has ended
_logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class WatchOptions:
    """As the flags of `sslspec watch`. `on_event` may also be a function, which gets each event as a dict."""

    learn_minutes: float = 0.0
    on_event: str | Callable[[dict[str, Any]], object] = ""
    mqtt: str = ""
    keep_iq_mb: float = 0.0
    end_after_seconds: float = math.inf

    def __post_init__(self) -> None:
        for name in ("learn_minutes", "keep_iq_mb", "end_after_seconds"):
            if not getattr(self, name) >= 0:
                raise InputError(f"--{name} is {getattr(self, name)}, and must be at least 0")

    def receivers(self) -> dict[str, Receiver]:
        receivers = {"the MQTT broker": mqtt_receiver(self.mqtt)} if self.mqtt else {}
        if callable(function := self.on_event):
            return receivers | {"the function": lambda message: function(json.loads(message))}
        return receivers | ({"the command": command_receiver(function)} if function else {})


def watch(
    model: Cataloguer | ConfigDict,
    path: str,
    workdir: Path,
    given: Mapping[str, Any],
    options: WatchOptions,
    receivers: Mapping[str, Receiver],
    model_dir: Path | None = None,
) -> Cataloguer:
    """Watch until the input ends. `model` may be the config by which to learn one; `given` are `data.` keys."""
    if isinstance(model, Cataloguer) == bool(0 < options.learn_minutes < math.inf):
        raise InputError("watch needs either --model, or --learn_minutes to learn one from the input")
    receivers, learnt = {**receivers, **options.receivers()}, isinstance(model, Cataloguer)
    if isinstance(model, Cataloguer):
        model.require_baseline()
    record = {"job": "clustering", "model": model_dir and str(model_dir.resolve()), "data": {"path": path}}
    with contextlib.ExitStack() as stack:
        stack.enter_context(claim(workdir, "watch", record, model.names.model if learnt else "", read=dict(given)))
        stack.enter_context(threadpool_limits(1, "blas"))  # its threads would spin between small products
        reading = _Reading(stack, path, options)
        items, mark = None, START
        if isinstance(model, Cataloguer):
            cataloguer = model
        elif (workdir / "model/model.npz").exists():
            saved = SavedModel.read(workdir)
            cataloguer, mark = Cataloguer.restore(saved, recipe.restore), saved.settings["watched_from"]
        else:
            cataloguer, mark, items = learn(
                model, reading.parts(model.data.to_dict(), START, None), 60 * options.learn_minutes
            )
            saved = cataloguer.save()
            SavedModel(saved.settings | {"watched_from": mark}, saved.arrays).write(workdir / "model")
            _logger.info("Learnt %d emitters. The model is in %s.", len(cataloguer.names.emitter_name), workdir)
        known, data = cast(ExploreModel, cataloguer.model), {**cataloguer.read_options, **given}
        if options.keep_iq_mb and not known.describer.needs_samples:
            _logger.warning("--keep_iq_mb keeps nothing unless the input is IQ.")
        journal = stack.enter_context(contextlib.closing(Journal(workdir)))
        couriers = [Courier(journal, name, receiver) for name, receiver in receivers.items()]
        for courier in couriers:
            stack.callback(courier.stop)
        timezone = data.get("timezone") or "UTC"
        watcher = Watcher(cataloguer, workdir, journal, mark, timezone, Path(path).name, options.keep_iq_mb * 1e6)
        _logger.info("Watching %s. Events go to %s.", "standard input" if path == "-" else path, workdir / EVENTS_FILE)
        for item in items or reading.parts(
            data, watcher.mark, known.baseline.pace.row_seconds if known.baseline else None
        ):
            watcher.take(item)
        watcher.finish()
        for courier in couriers:
            courier.finish(_PATIENCE_SECONDS)
        _logger.info(
            "The input has ended. Events: %d. Watched in all: %s.", watcher.count, format_duration(watcher.seconds, "s")
        )
    return cataloguer


@dataclasses.dataclass(frozen=True)
class _Reading:
    stack: contextlib.ExitStack
    path: str
    options: WatchOptions

    def parts(self, data: Mapping[str, Any], mark: Mark, row_seconds: float | None) -> Iterator[Item]:
        """Captures in a folder come only when something is sent, so a silence there is no stall."""
        items = follow(
            self.path,
            ReadOptions(**reader_arguments(data)),
            position=mark["position"],
            stall_seconds=math.inf if Path(self.path).is_dir() or "*" in self.path else None,
            end_after_seconds=self.options.end_after_seconds,
        )
        return read_ahead(parts_after(mark, self.stack.enter_context(contextlib.closing(items)), row_seconds))
