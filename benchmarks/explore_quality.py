"""The figures of docs/explore.md that the reference data's own scorer does not give.

    python -m benchmarks.explore_quality clusters
    python -m benchmarks.explore_quality clusters --set signature.use_iq=False
    python -m benchmarks.explore_quality unknown --reference ../shared/data

`clusters` scores simulated scenes. `unknown` leaves each kind of emitter out of training in turn, and counts how many
of its tiles, and of the other kinds' tiles, come out as unknown in a recording that training never saw.
"""

import argparse
import ast
import csv
import dataclasses
import functools
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.activity.scan import ScannedBand, scan
from sslspec.evaluation.detection import naming_scores, tile_truth
from sslspec.explore import recipe as explore
from sslspec.io.box_files import load_boxes
from sslspec.io.boxes import Boxes
from sslspec.io.recording import Recording
from sslspec.io.recordings import load_recording
from sslspec.io.tiles import TILE, TileGrid
from sslspec.runs.clustering.recipe import TileModel
from sslspec.runs.config_files import load_config
from sslspec.runs.training_context import TrainingContext
from sslspec.simulate.devices import Device, random_devices, simulate_devices
from sslspec.simulate.waterfall import EMITTERS, Emitter, simulate_waterfall

Scene = tuple[Recording, Boxes]
SEEDS = (10, 11, 12)  # none of them was used while the recipe was designed
ROWS = 32_768


@dataclasses.dataclass(frozen=True)
class Trial:
    """A recording to predict on, each of its tiles' kind ("" if not just one), and one to train on without a kind."""

    name: str
    recording: Recording
    kinds: np.ndarray
    without: Callable[[str], Recording]


def random_emitters(seed: int) -> list[Emitter]:
    """Eight shapes of burst at any frequency; the commonest transmits up to 30 times as often as the rarest."""
    rng = np.random.default_rng(seed)
    shapes = rng.permutation([(width, rows) for width in (2, 7, 24, 90) for rows in (1, 5, 20, 80)])[:8]
    emitters = []
    for index, (width, rows) in enumerate(shapes.tolist()):
        repeats = max(int(rng.integers(1, 8)) if rows < 20 else 1, -(-60 // (width * rows)))
        spacing = int(rng.integers(2 * rows + 2, 3 * rows + 8))
        period = int(100 * 30 ** rng.random()) + repeats * spacing
        burst = (rows, int(1.5 * rows))
        emitters.append(Emitter(f"shape-{index}", (60, 960), width, (6, 22), burst, period, 1, repeats, spacing))
    return emitters


def device_scene(scratch: Path, devices: Sequence[Device], seed: int, snr_db: tuple[float, float] = (5, 25)) -> Scene:
    samples, boxes = simulate_devices(devices, 8, seed, snr_db=snr_db)
    path = Path(tempfile.mkdtemp(dir=scratch), "devices_433.92M_250k.cf32")
    (samples / 64).astype(np.complex64).tofile(path)
    recording = load_recording(path, fft_size=TILE)
    return recording, dataclasses.replace(boxes, source=np.full(len(boxes), recording.segments[0].source))


def fitted(recording: Recording, settings: dict[str, Any]) -> TileModel:
    return explore.fit(load_config("explore", settings), TileGrid(recording), TrainingContext()).model


def assigned(model: TileModel, bands: list[ScannedBand], field: str) -> np.ndarray:
    return np.concatenate([getattr(model.assign(band), field) for band in bands])


def score_clusters(scratch: Path, settings: dict[str, Any]) -> None:
    scenes: dict[str, Callable[[int], Scene]] = {
        "The built-in waterfall": lambda seed: simulate_waterfall(ROWS, seed),
        "8 random shapes": lambda seed: simulate_waterfall(ROWS, seed, random_emitters(seed)),
        "16 devices, 5 to 25 dB": lambda seed: device_scene(scratch, random_devices(16, seed), seed),
        "16 devices, -3 to 8 dB": lambda seed: device_scene(scratch, random_devices(16, seed), seed, (-3, 8)),
    }
    print("| Scene | Named accuracy, k = 23 | Automatic k | Its named accuracy | Its NMI |\n" + "| --- " * 5 + "|")
    for name, make in scenes.items():
        rows = []
        for seed in SEEDS:
            recording, boxes = make(seed)
            grid = TileGrid(recording)
            truth, bands = tile_truth(grid, boxes), list(scan(grid.bands()))
            models = [fitted(recording, settings | {"seed": seed, "cluster.k": k}) for k in (23, 0)]
            given, chosen = (naming_scores(truth, assigned(model, bands, "cluster")) for model in models)
            rows.append([given["named_accuracy"], models[1].k, chosen["named_accuracy"], chosen["nmi"]])
        cells = [f"{column.mean():.3g} ({column.min():.3g} to {column.max():.3g})" for column in np.transpose(rows)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def tile_kinds(recording: Recording, boxes: Boxes) -> np.ndarray:
    return np.append("", np.unique(boxes.kind))[tile_truth(TileGrid(recording), boxes).kind.clip(0)]


def simulated_trials(scratch: Path) -> Iterator[Trial]:
    def waterfall_without(emitters: Sequence[Emitter], kind: str) -> Recording:
        return simulate_waterfall(ROWS, SEEDS[0], [emitter for emitter in emitters if emitter.kind != kind])[0]

    def devices_without(kind: str) -> Recording:
        return device_scene(scratch, [device for device in devices if device.name != kind], SEEDS[0])[0]

    for name, emitters in {"The built-in waterfall": EMITTERS, "8 random shapes": random_emitters(SEEDS[0])}.items():
        scene = simulate_waterfall(ROWS, SEEDS[1], emitters)
        yield Trial(name, scene[0], tile_kinds(*scene), functools.partial(waterfall_without, emitters))
    devices = random_devices(12, SEEDS[0])
    scene = device_scene(scratch, devices, SEEDS[1])
    yield Trial("12 simulated devices", scene[0], tile_kinds(*scene), devices_without)


def reference_waterfall(data: Path) -> Trial:
    """Train on the first half, with a kind's boxes blanked out, and predict on the second."""
    recording = load_recording(data / "waterfall.h5")
    boxes, power = load_boxes(data / "waterfall.boxes.csv", recording), np.asarray(recording.power_db)
    half, kinds = len(power) // 2, tile_kinds(recording, boxes)

    def without(kind: str) -> Recording:
        blanked = power[:half].copy()
        for box in np.flatnonzero(boxes.kind == kind):
            blanked[boxes.row_start[box] : boxes.row_stop[box], boxes.bin_start[box] : boxes.bin_stop[box]] = np.nan
        return Recording.from_array(blanked)

    return Trial("`waterfall`", Recording.from_array(power[half:]), kinds[len(kinds) // 2 :], without)


def reference_captures(scratch: Path, data: Path) -> Trial:
    """Predict on every third file, and train on the rest. A tile counts if a tenth of its rows are 6 dB up."""
    with tarfile.open(data / "captures.tar.xz") as archive:
        archive.extractall(scratch / "captures", filter="data")
    with (data / "captures.labels.csv").open(newline="") as file:
        device_of = {row["file"]: row["device"] for row in csv.DictReader(file)}
    files = sorted(device_of, key=lambda name: (device_of[name], name))

    def load(names: list[str]) -> Recording:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for name in names:
            (folder / name).hardlink_to(scratch / "captures" / name)
        return load_recording(folder, fft_size=TILE)

    def without(kind: str) -> Recording:
        return load([name for index, name in enumerate(files) if index % 3 and device_of[name] != kind])

    recording, kinds = load(files[::3]), []
    for segment in recording.segments:
        power = (10 ** (segment.read(0, segment.rows) / 10)).sum(1)
        loud_rows = np.add.reduceat(power > 4 * np.quantile(power, 0.05), np.arange(0, segment.rows, TILE), dtype=int)
        kinds.append(np.where(loud_rows >= TILE / 10, device_of[Path(segment.source).name], ""))
    return Trial("`captures`", recording, np.concatenate(kinds), without)


def score_unknown(trials: list[Trial], settings: dict[str, Any]) -> None:
    print("| Data | Left-out tiles unknown | The lowest kind | Known tiles unknown |\n" + "| --- " * 4 + "|")
    for trial in trials:
        bands, caught, mistaken = list(scan(TileGrid(trial.recording).bands())), {}, []
        for kind in sorted(set(trial.kinds) - {""}):
            novel = assigned(fitted(trial.without(kind), settings), bands, "novel")
            caught[kind] = novel[trial.kinds == kind].mean()
            mistaken.append(novel[(trial.kinds != kind) & (trial.kinds != "")].mean())
        lowest = min(caught, key=caught.__getitem__)
        print(
            f"| {trial.name} | {np.mean(list(caught.values())):.1%} | {caught[lowest]:.1%} ({lowest}) "
            f"| {np.mean(mistaken):.1%} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("figures", choices=["clusters", "unknown"])
    parser.add_argument("--reference", type=Path, help="the folder of the reference data")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override the config")
    arguments = parser.parse_args()
    settings = {key: ast.literal_eval(value) for key, value in (text.split("=") for text in arguments.set)}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if arguments.figures == "clusters":
            score_clusters(scratch, settings)
        else:
            trials = list(simulated_trials(scratch))
            if data := arguments.reference:
                trials += [reference_waterfall(data), reference_captures(scratch, data)]
            score_unknown(trials, settings)


if __name__ == "__main__":
    main()
