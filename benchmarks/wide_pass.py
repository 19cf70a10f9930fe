"""Time every reader, command, config and Python call on a small and a large input, and print Markdown tables.

    python -m benchmarks.wide_pass [readers] [commands] [configs] [python]

Commands and Python calls start a new process, whose imports count. The large inputs take about 6 GB of disk.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

import sslspec
from benchmarks.wide_inputs import SEED, write_recordings, write_signals
from sslspec.simulate.waterfall import simulate_waterfall

LAUNCHER = Path(__file__).resolve().parents[1] / "launch.py"
SIZES = {"small": (64, 2200), "large": (4096, 220_000)}  # tiles and frames
_NETWORK_TILES = 512  # the large input of the clustering paper's networks
_MONITORED_COPIES = 2  # of a recording, for `predict`

Timings = Iterator[tuple[str, float]]


class Bench:
    """One size's inputs and runs."""

    def __init__(self, folder: Path, tiles: int, frames: int) -> None:
        folder.mkdir()
        self.folder, self.tiles = folder, tiles
        self.recordings, self.signals = write_recordings(folder, tiles), write_signals(folder, frames)
        for kind in ("HDF5", "raw IQ"):
            (folder / kind).mkdir()
            for copy in range(_MONITORED_COPIES if tiles > _NETWORK_TILES else 1):
                os.link(self.recordings[kind], folder / kind / f"{copy}{self.recordings[kind].name}")

    def launch(self, *words: str, check: bool = True, stdin: IO[bytes] | None = None) -> float:
        return self.python(str(LAUNCHER), *words, check=check, stdin=stdin)

    def python(self, *words: str, check: bool = True, stdin: IO[bytes] | None = None) -> float:
        environment = os.environ | {"SSLSPEC_CACHE": str(self.folder / "cache")}
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *words], cwd=self.folder, env=environment, stdin=stdin, capture_output=True, text=True
        )
        if check and done.returncode:
            sys.exit(f"{' '.join(words)} failed: {done.stderr}")
        return time.perf_counter() - started

    def _viewed(self, run: str) -> float:
        started, command = time.perf_counter(), [sys.executable, LAUNCHER, "view", f"--workdir={run}"]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
            address = next(found for line in server.stdout if (found := re.search(rb"http://\S+[^\s.,]", line)))
            handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
            urllib.request.build_opener(*handlers).open(address[0].decode()).read()
            server.terminate()
            return time.perf_counter() - started

    def readers(self) -> Timings:
        for name, path in self.recordings.items():
            yield name, _warm(lambda path=path: np.asarray(sslspec.load_recording(path).power_db))
        for name, path in self.signals.items():
            yield name, _warm(lambda path=path: np.asarray(sslspec.load_signals(path).x))

    def commands(self) -> Timings:
        yield "`--help`", self.launch("--help")
        yield "a mistyped flag", self.launch("--confg=explore", check=False)
        yield "`configs`", self.launch("configs")
        yield "`info`", self.launch("info", "--input=rtl.csv", "--output=info.png")
        yield "`prepare`", self.launch("prepare", "--config=pca", "--config.data.path=band.h5")
        for kind in ("HDF5", "raw IQ"):
            data, run = f"--config.data.path={self.recordings[kind]}", f"{kind} run"
            yield f"`explore`, {kind}", self.launch("--config=explore", data, f"--workdir={run}")
            yield f"`predict`, {kind}", self.launch("predict", f"--model={run}", f"--input={kind}")
        yield "`report`", self.launch("report", "--workdir=raw IQ run")
        yield "`export`", self.launch("export", "--workdir=raw IQ run", "--output=boxes.csv")
        yield "`export`, SigMF", self.launch("export", "--workdir=raw IQ run", "--output=boxes.sigmf-meta")
        yield "`export --occupancy`", self.launch("export", "--workdir=raw IQ run", "--occupancy", "--output=hours.csv")
        iq = self.recordings["raw IQ"]
        yield "`extend`", self.launch("extend", "--model=raw IQ run", f"--input={iq}")
        with iq.open("rb") as pipe:
            piped = ["--input=-", "--config.data.format=cs16", "--config.data.sample_rate_hz=250e3"]
            yield (
                "`watch`",
                self.launch("watch", "--model=raw IQ run", *piped, "--config.data.center_hz=433.92e6", stdin=pipe),
            )
        yield "`view`, until its page is loaded", self._viewed("raw IQ run")
        yield (
            "`sweep` of two `pca`",
            self.launch("sweep", "--config=pca", "--config.data.path=band.h5", "--grid=seed=0,1"),
        )
        yield "`classify`, frames", self.launch("--config=classify", "--config.data.path=frames.npz", "--workdir=mods")
        yield "`predict`, frames", self.launch("predict", "--model=mods", "--input=frames.npz")
        yield "`suggest`", self.launch("suggest", "--workdir=mods")
        _accept_guesses(self.folder / "mods/suggestions.csv")
        yield "`refit`", self.launch("refit", "--workdir=mods")
        yield "`classify`, series", self.launch("--config=classify", "--config.data.path=series.tsv")
        yield "`classify`, captures", self.launch("--config=classify", "--config.data.path=captures")

    def configs(self) -> Timings:
        """Two steps of training each, since the speed table has the steps' own time."""
        rows = 16 * min(self.tiles, _NETWORK_TILES)
        np.save(self.folder / "short.npy", np.asarray(simulate_waterfall(rows, SEED)[0].power_db))
        for config in ("deepcluster_rn", "deepcluster_vgg", "deepcluster_vit", "autoencoder_rn"):
            yield (
                f"`{config}`",
                self.launch(f"--config={config}", "--config.data.path=short.npy", "--config.train.steps=2"),
            )
        yield "`pca`", self.launch("--config=pca", "--config.data.path=band.h5")
        for config in ("sgssc", "baseline:simclr"):
            yield (
                f"`{config}`",
                self.launch(f"--config={config}", "--config.data.path=frames.npz", "--config.train.steps=2"),
            )

    def python_calls(self) -> Timings:
        frames = "sslspec.load_signals('frames.npz')"
        calls = {
            "`import sslspec`": "pass",
            "`SpectrumClusterer.fit`": "save(sslspec.SpectrumClusterer().fit('band.h5'))",
            "its `predict`": "load().predict('HDF5')",
            "its `transform`": "load().transform('HDF5')",
            "`SignalClassifier.fit`": f"save(sslspec.SignalClassifier().fit({frames}))",
            "that one's `predict`": f"load().predict({frames})",
            "`SelfSupervisedEncoder.fit_transform`": f"sslspec.SelfSupervisedEncoder().fit_transform({frames})",
        }
        start = (
            "import pathlib, pickle, sslspec; kept = pathlib.Path('estimator.pickle'); "
            "save, load = lambda it: kept.write_bytes(pickle.dumps(it)), lambda: pickle.loads(kept.read_bytes()); "
        )
        for name, call in calls.items():
            yield name, self.python("-c", start + call)


PARTS = {"readers": Bench.readers, "commands": Bench.commands, "configs": Bench.configs, "python": Bench.python_calls}


def _warm(work: Callable[[], object]) -> float:
    work()
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _accept_guesses(path: Path) -> None:
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = [(row["source"], row["index"], row["guess"]) for row in csv.DictReader(file)]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("source", "index", "label"), *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    with tempfile.TemporaryDirectory() as scratch:
        parts = {part: PARTS[part] for part in parser.parse_args().parts}
        benches = [Bench(Path(scratch, name), *size) for name, size in SIZES.items()]
        for part, timings in parts.items():
            print(f"\n| {part.capitalize()} | Small, s | Large, s |\n| --- | --- | --- |")
            for (name, small), (_, large) in zip(*map(timings, benches), strict=True):
                print(f"| {name} | {small:.3g} | {large:.3g} |", flush=True)


if __name__ == "__main__":
    main()
