"""The course of a run, which both jobs share: claim the folder, do the work, and mark it as finished."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from sslspec.io.atomic import write_json
from sslspec.io.fingerprint import fingerprint
from sslspec.io.saved_model import SavedModel
from sslspec.runs.folder import add_to_record, claim
from sslspec.runs.training_context import TrainingContext
from sslspec.training import hosts

_METRICS_FILE = "metrics.json"


class Outcome(NamedTuple):
    metrics: dict[str, Any]
    lines: list[str]  # for the user


def title_of(data_path: str) -> str:
    """The input's name, after those of the folders above it as far as it takes to hold a word: "held out/250000"."""
    parts = Path(data_path).absolute().parts[1:] if data_path else ()
    worded = [place for place, part in enumerate(parts) if any(map(str.isalpha, part.rsplit(".", 1)[0]))]
    return "/".join(parts[max(worded, default=0) :])


class Run:
    """Make it before the input is read, which counts towards the run's time."""

    def __init__(self, workdir: Path) -> None:
        self._workdir, self._started = workdir, time.monotonic()

    def train(
        self,
        config: ConfigDict,
        data_fingerprint: str,
        work: Callable[[TrainingContext, Path], Outcome],
        redraw: Callable[[Path], list[str]],
    ) -> list[str]:
        """Every host does the `work`, but only the first gets `workdir` for its outputs."""
        workdir, first = self._workdir, hosts.is_first()
        context = TrainingContext.for_config(config, workdir)
        with contextlib.ExitStack() as stack:
            if first:
                devices = hosts.devices_in_use()
                stack.enter_context(claim(workdir, "train", config.to_dict(), data_fingerprint, devices=devices))
            finished = hosts.of_all((workdir / _METRICS_FILE).exists())[0]
            if finished:
                return [f"The run in {workdir} is already finished.", *(redraw(workdir) if first else ())]
            if first:
                outcome = work(context, workdir)
                add_to_record(workdir, devices=hosts.devices_in_use())  # the work may have been the first to need JAX
                return self.finish(outcome)
            work(context, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            return [f"The first host writes the outputs, in {workdir}."]

    def predict(
        self, job: str, model_dir: Path, data: Mapping[str, Any], data_fingerprint: str, work: Callable[[], Outcome]
    ) -> list[str]:
        """Only the same prediction may be repeated in one folder."""
        record = {"job": job, "model": str(model_dir.resolve()), "data": data}
        with claim(self._workdir, "predict", record, fingerprint(data_fingerprint, [SavedModel.locate(model_dir)])):
            return self.finish(work())

    def finish(self, outcome: Outcome) -> list[str]:
        """Write the metrics. They come last, and so mark the run as finished."""
        seconds = round(time.monotonic() - self._started, 1)
        write_json(self._workdir / _METRICS_FILE, outcome.metrics | {"seconds": seconds})
        return outcome.lines
