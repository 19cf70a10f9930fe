"""The one training loop. It knows no method: each supplies its loss and its plan for an epoch."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Generator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from sslspec.errors import InputError, Interrupted
from sslspec.io.examples import Examples
from sslspec.io.progress import ProgressBar
from sslspec.methods.method import Batch, EpochContext, EpochPlan, Method, Metrics
from sslspec.ops.blocks import Table
from sslspec.training import hosts, sharding
from sslspec.training.embedding import Embedder
from sslspec.training.feed import Feed
from sslspec.training.history import Curves, History
from sslspec.training.interruption import deferred_interruption
from sslspec.training.pace import Pace
from sslspec.training.settings import TrainSettings
from sslspec.training.step import TrainState, init_state, make_optimizer, reinitialise, train_step

_FEWEST_SCANNED = 4  # a chunk holds as many batches only if they are small, and then launching a step is its main cost
_logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Trained:
    variables: dict[str, Any]  # the method's, as NumPy arrays
    history: list[dict[str, float]]  # each with `step`, `epoch`, `loss` and the method's metrics
    summary: dict[str, Any]

    @property
    def encoder_variables(self) -> dict[str, Any]:
        return _encoder_part(self.variables)


def train(
    method: Method,
    examples: Examples,
    settings: TrainSettings,
    *,
    seed: int,
    folder: Path | None = None,
    pretrained: dict[str, Any] | None = None,
) -> Trained:
    """Train `method`, starting from the `pretrained` encoder variables if given.

    With a `folder`, checkpoints and TensorBoard logs are kept there, and a second call resumes from them to the
    result of an uninterrupted run.
    """
    run = Trainer(method, examples, settings, seed, folder)
    resumed = run.resume()
    if np.ptp(hosts.of_all(run.step)):
        raise InputError("the hosts see different checkpoints; give a --workdir that they all share, or one on gs://")
    if not resumed:
        run.start(pretrained)
    if not run.ending:
        run.train()
    return run.result()


class Trainer:
    """One run of the loop. `train` is its usual course."""

    state: TrainState
    plan: EpochPlan

    def __init__(
        self, method: Method, examples: Examples, settings: TrainSettings, seed: int, folder: Path | None
    ) -> None:
        if not len(examples):
            raise InputError("there is nothing to train on")
        self.method, self.feed, self.settings, self.seed, self.folder = method, Feed(examples), settings, seed, folder
        self.batch_size = min(settings.batch_size, len(examples))
        self.steps_per_epoch = -(-len(examples) // self.batch_size)
        self.total_steps = settings.total_steps(self.steps_per_epoch)
        self.optimizer = make_optimizer(settings, self.total_steps)
        self.advance = train_step(method, self.optimizer)
        self.reinitialiser = functools.cache(functools.partial(reinitialise, method, self.optimizer))
        self.step, self.seconds, self.ending, self.curves = 0, 0.0, "", Curves()
        self.last_good: dict[str, Any] = {}  # the variables at the last plan that looked at them and saw no collapse

    def start(self, pretrained: dict[str, Any] | None) -> None:
        """Draw the weights. The first plan needs them, so a method must initialise on a batch without targets."""
        self.state = init_state(self.method, self.optimizer, self._first_batch, self.seed)
        self.plan = EpochPlan(np.arange(len(self.feed)))
        if pretrained is not None:
            if jax.tree.map(np.shape, pretrained) != jax.tree.map(np.shape, _encoder_part(self.state.variables)):
                raise InputError("the pretrained encoder has another shape than this config and data need")
            variables = {
                name: collection | {"encoder": sharding.replicate(pretrained[name])}
                if name in pretrained
                else collection
                for name, collection in self.state.variables.items()
            }
            self.state = self.state._replace(variables=variables)

    def train(self) -> None:
        log_folder = self.folder / "tensorboard" if self.folder and self.total_steps and hosts.is_first() else None
        history = History(self.curves, self.total_steps, self.steps_per_epoch, log_folder)
        bar = ProgressBar(
            desc="Training", total=self.total_steps, initial=self.step, unit="step", hidden=not self.total_steps
        )
        with contextlib.closing(history), bar:
            self._take_steps(history, bar)
            history.end_point(self.step)
        if not self.ending and self.last_good:
            self._plan_epoch()  # only to check the final weights for a collapse
        self.ending = self.ending or "finished"
        if self.step:
            self.save()

    def _take_steps(self, history: History, bar: ProgressBar) -> None:
        pace = Pace(self.settings, self.seconds)
        pending, reviewed = [], self.step
        with deferred_interruption() as interruption, contextlib.closing(self.launch_steps()) as launched:
            for metrics in launched:
                pending.append(metrics)
                ends_epoch = self.step % self.steps_per_epoch == 0 or self.step == self.total_steps
                if not ends_epoch and not pace.review_is_due(self.step - reviewed, interruption.is_set()):
                    continue
                history.add(reviewed, jax.device_get(pending), self.plan.metrics)
                if self.curves.points:
                    bar.set_postfix(loss=self.curves.points[-1]["loss"], refresh=False)
                bar.update(self.step - reviewed)
                verdict = pace.review(self.step - reviewed, interruption.is_set())
                pending, reviewed, self.seconds = [], self.step, pace.seconds
                if verdict.interrupted:
                    self.save()
                    stopped = Interrupted(f"stopped at step {self.step} of {self.total_steps}")
                    raise stopped if self.folder else KeyboardInterrupt
                if verdict.out_of_time and self.step < self.total_steps:
                    self.ending = "time budget"
                    _logger.info("The time budget is spent after %d of %d steps.", self.step, self.total_steps)
                    return
                if verdict.checkpoint_due and self.step < self.total_steps:
                    self.save()
                    pace.note_checkpoint()

    def launch_steps(self) -> Generator[Metrics, None, None]:
        """Start one call after the other, without waiting for the devices, and yield each one's metrics."""
        if self.total_steps - self.step > self.steps_per_epoch:
            self.feed.keep_on_devices()
        seed = sharding.replicate(np.uint32(self.seed))
        size = min(self.feed.batches_per_chunk(self.batch_size), self.steps_per_epoch)
        # On a CPU a launch costs little, and a convolution's gradient runs 80 times slower within a scan.
        scans = size >= _FEWEST_SCANNED and sharding.on_accelerator()
        positions, whole_chunk = sharding.replicate(([np.int32(at) for at in range(size)], np.arange(size)))
        while self.step < self.total_steps:
            done = self.step % self.steps_per_epoch
            if not done:
                self._plan_epoch()
                if self.ending:
                    return
                if self.plan.reinitialise:
                    self.state = self.reinitialiser(self.plan.reinitialise)(self.state, self._first_batch, self.seed)
            last = min(self.total_steps, self.step - done + self.steps_per_epoch)
            # An epoch's last batch and chunk are filled from its first, so that one shape serves every step.
            rows = np.arange(size * self.batch_size).reshape(size, -1)
            starts = range(done * self.batch_size, (done + last - self.step) * self.batch_size, rows.size)
            indices = (self.plan.order.take(start + rows, mode="wrap") for start in starts)
            for chunk in self.feed.chunks(indices, self.plan.targets):
                wanted = min(size, last - self.step)
                for position in [whole_chunk] if scans and wanted == size else positions[:wanted]:
                    self.state, metrics = self.advance(self.state, chunk, position, seed)
                    self.step += position.size
                    yield metrics

    @functools.cached_property
    def _first_batch(self) -> Batch:
        (batch,) = self.feed.batches([np.arange(self.batch_size)])
        return batch

    def _plan_epoch(self) -> None:
        seen: dict[str, Any] = {}

        def embed() -> Table:
            seen.update(sharding.replicate(self.state.variables))  # the next step takes the state's own buffers
            return Embedder(self.method.encoder, _encoder_part(seen), batch_size=self.batch_size, exact=True).table(
                self.feed
            )

        epoch = -(-self.step // self.steps_per_epoch)
        rng = np.random.default_rng([self.seed, epoch])
        context = EpochContext(epoch, len(self.feed), rng, embed, self.plan.targets, sharding.AllDevices())
        plan = self.method.plan_epoch(context)
        if plan.collapse:
            self.ending = "collapse"
            _logger.warning("Training stops after %d epochs and keeps the last good model: %s", epoch, plan.collapse)
            if self.last_good:
                self.state = self.state._replace(variables=sharding.replicate(self.last_good))
        else:
            self.plan, self.last_good = plan, seen

    def save(self) -> None:
        if self.folder is None or not hosts.is_first():
            return
        from sslspec.training import checkpoints

        arrays = _named("state", self.state) | _named("last_good", self.last_good) | {"order": self.plan.order}
        arrays |= {f"target.{name}": np.asarray(values) for name, values in self.plan.targets.items()}
        note = {
            "seconds": self.seconds,
            "ending": self.ending,
            "curves": dataclasses.asdict(self.curves),
            "plan_metrics": {name: float(value) for name, value in self.plan.metrics.items()},
        }
        checkpoints.save(self.folder / "checkpoints", self.step, arrays, note)

    def resume(self) -> bool:
        if self.folder is None or not (self.folder / "checkpoints").is_dir():
            return False
        from sslspec.training import checkpoints

        if not (newest := checkpoints.load_newest(self.folder / "checkpoints")):
            return False
        arrays, note = newest
        shapes = jax.eval_shape(lambda batch: init_state(self.method, self.optimizer, batch, 0), self._first_batch)
        self.state = sharding.replicate(_filled("state", shapes, arrays))
        self.last_good = _filled("last_good", shapes.variables, arrays) if "last_good.0" in arrays else {}
        targets = {
            name.removeprefix("target."): values for name, values in arrays.items() if name.startswith("target.")
        }
        self.plan = EpochPlan(arrays["order"], targets, metrics=note["plan_metrics"])
        self.step, self.seconds, self.ending = int(self.state.step), note["seconds"], note["ending"]
        self.curves = Curves(**note["curves"])
        _logger.info("Resuming from step %d of %d.", self.step, self.total_steps)
        return True

    def result(self) -> Trained:
        variables = jax.device_get(self.state.variables)
        summary = {
            "steps": self.step,
            "epochs": round(self.step / self.steps_per_epoch, 2),
            "training_seconds": round(self.seconds, 1),
            "examples_per_second": round(self.step * self.batch_size / self.seconds, 1) if self.seconds else None,
            "parameters": sum(leaf.size for leaf in jax.tree.leaves(variables["params"])),
            "final_loss": self.curves.points[-1]["loss"] if self.curves.points else None,
            "training_ended_by": self.ending,
        }
        return Trained(variables, self.curves.points, summary)


def _encoder_part(variables: dict[str, Any]) -> dict[str, Any]:
    return {name: collection["encoder"] for name, collection in variables.items() if "encoder" in collection}


def _named(prefix: str, tree: Any) -> dict[str, np.ndarray]:
    return {f"{prefix}.{index}": np.asarray(leaf) for index, leaf in enumerate(jax.tree.leaves(tree))}


def _filled(prefix: str, like: Any, arrays: dict[str, np.ndarray]) -> Any:
    leaves, structure = jax.tree.flatten(like)
    return jax.tree.unflatten(structure, [arrays[f"{prefix}.{index}"] for index in range(len(leaves))])
