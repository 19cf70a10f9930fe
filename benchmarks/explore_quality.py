"""How well the tracker finds and measures transmissions.

python -m benchmarks.explore_quality scenes [--seeds 11 12 13]   box F1 on simulated scenes of each sort
python -m benchmarks.explore_quality noise [--hours 1] [--rate_hz 1e6]   false boxes in noise
python -m benchmarks.explore_quality rtl_433 FOLDER              widths and deviations beside `rtl_433 -A`
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from sslspec import find_transmissions, load_recording
from sslspec.activity.stretches import track_on_cores
from sslspec.io.captures import Capture, Encoding
from sslspec.io.recording import Recording
from sslspec.io.recordings.spectrogram import default_fft_size, waterfall_segments
from sslspec.simulate.scenes import SCENES, box_f1, simulate_scene

_CENTRE_HZ = 1e9
_TOLERANCE = 0.05


def recording_of(samples: np.ndarray, rate_hz: float, folder: str) -> Recording:
    samples.astype(np.complex64).tofile(path := Path(folder, "scene.cf32"))
    return load_recording(path, sample_rate_hz=rate_hz, center_hz=_CENTRE_HZ)


def scenes(arguments: argparse.Namespace) -> None:
    print("| Scene | Transmissions | Box F1 | Range |\n| --- | --- | --- | --- |")
    for name, scene in SCENES.items():
        scores, count = [], 0
        for seed in arguments.seeds:
            samples, placed = simulate_scene(scene, seed)
            with tempfile.TemporaryDirectory() as folder:
                found = list(find_transmissions(recording_of(samples, scene.rate_hz, folder)))
            scores.append(box_f1(found, placed, _CENTRE_HZ))
            count += len(placed)
        print(f"| {name} | {count} | {np.mean(scores):.2f} | {min(scores):.2f} to {max(scores):.2f} |", flush=True)


def noise(arguments: argparse.Namespace) -> None:
    """Samples are drawn as they are read. That they differ at each reading matters only to a box that is found."""

    def draw(offset: int, dtype: np.dtype, count: int) -> np.ndarray:
        return np.random.default_rng(offset).standard_normal(count, dtype)

    rate_hz = arguments.rate_hz
    endless = Capture("noise", draw, Encoding(np.dtype("f4")), 0, round(arguments.hours * 3600 * rate_hz), rate_hz, 0)
    segments = waterfall_segments([endless], default_fft_size([endless], 1), 1)
    batches = track_on_cores(segments, lambda *_: None, lambda found: [None] * len(found))
    count = sum(len(batch.transmissions) for batch in batches)
    print(f"{count} false boxes in {arguments.hours:g} h of {rate_hz / 1e6:g} MHz")


def rtl_433(arguments: argparse.Namespace) -> None:
    """Each width that a tenth of a capture's largest package has, against our nearest of its strongest transmission."""
    errors: dict[str, list[float]] = {"pulse": [], "gap": [], "period": [], "deviation": []}
    for path in sorted(Path(arguments.folder).glob("*.cu8")):
        printed = subprocess.run(["rtl_433", "-A", "-R", "0", "-r", path], capture_output=True, text=True, check=True)
        packages = (printed.stdout + printed.stderr).split("Detected ")[1:]
        counts = [int(re.search(r"Total count: *(\d+)", package)[1]) for package in packages]
        ours = max(find_transmissions(load_recording(path)), key=lambda one: one.peak_db, default=None)
        if max(counts, default=0) < 16 or ours is None:
            continue
        package = packages[int(np.argmax(counts))]
        if package.startswith("FSK"):
            tones = re.search(r"\(([-+.\d]+) kHz, ([-+.\d]+) kHz\)", package)
            errors["deviation"].append(ours.deviation_hz / (abs(float(tones[1]) - float(tones[2])) * 500) - 1)
            continue
        periods = tuple(pulse + gap for pulse in ours.pulse_widths_s for gap in ours.gap_widths_s)
        for name, heading, own in [
            ("pulse", "Pulse width", ours.pulse_widths_s),
            ("gap", "Gap width", ours.gap_widths_s),
            ("period", "Pulse period", periods),
        ]:
            lines = re.search(rf"{heading} distribution:\n((?: \[.*\n)*)", package)[1]
            for count, width in re.findall(r"count: *(\d+), +width: *(\d+)", lines):
                if int(count) >= max(counts) / 10:
                    errors[name].append(min((one * 1e6 / int(width) - 1 for one in own), key=abs, default=np.nan))
    print("| Figure | Compared | Not stated | Within 5% | Median difference |\n| --- | --- | --- | --- | --- |")
    for name, values in errors.items():
        within, median = np.mean(np.abs(values) <= _TOLERANCE), np.nanmedian(np.abs(values))
        print(f"| {name} | {len(values)} | {np.isnan(values).sum()} | {within:.0%} | {median:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tasks = {task.__name__: task for task in (scenes, noise, rtl_433)}
    parser.add_argument("task", choices=tasks)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    parser.add_argument("--hours", type=float, default=1)
    parser.add_argument("--rate_hz", type=float, default=1e6)
    arguments = parser.parse_args()
    tasks[arguments.task](arguments)


if __name__ == "__main__":
    main()
