"""Simulated inputs in every format that sslspec reads, from a seed that no setting was chosen on."""

import datetime as dt
import gzip
import json
import pickle
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from scipy.io import wavfile

from sslspec.io.signal_readers.har import CHANNELS
from sslspec.simulate.devices import random_devices, simulate_devices
from sslspec.simulate.frames import simulate_signals
from sslspec.simulate.waterfall import simulate_waterfall

SEED = 9157
_START = dt.datetime(2025, 2, 3)
_DISTINCT = 509  # text repeats after so many rows, as formatting takes longer than reading
_LABELS = 132


def write_recordings(folder: Path, tiles: int) -> dict[str, Path]:
    """Each has about so many tiles."""
    power = np.asarray(simulate_waterfall(16 * tiles, SEED)[0].power_db)
    paths = {
        "rtl_power CSV": folder / "rtl.csv",
        "the same, gzipped": folder / "rtl.csv.gz",
        "hackrf_sweep CSV": folder / "hackrf.csv",
        "LOG-a-TEC": folder / "logatec.json",
        "HDF5": folder / "band.h5",
        "NumPy": folder / "band.npy",
        "raw IQ": folder / "iq_433.92M_250k.cs16",
        "WAV": folder / "iq_433920000Hz.wav",
        "SigMF": folder / "iq.sigmf-meta",
    }
    with paths["rtl_power CSV"].open("w") as file:
        file.writelines(sweep_lines(power + 100, len(power), 256))
    paths["the same, gzipped"].write_bytes(gzip.compress(paths["rtl_power CSV"].read_bytes(), 1))
    with paths["hackrf_sweep CSV"].open("w") as file:
        file.writelines(sweep_lines(power[:, :1020] + 60, len(power), 5))
    rows = [json.dumps(row) for row in power[:_DISTINCT].round().astype(int).tolist()]
    with paths["LOG-a-TEC"].open("w") as file:
        for row in range(len(power)):
            time = _START + dt.timedelta(seconds=row)
            print(f'{{"Time": "{time.isoformat()}", "Measurements": {rows[row % len(rows)]}}}', file=file)
    with h5py.File(paths["HDF5"], "w") as file:
        file["rss"] = power
    np.save(paths["NumPy"], power)

    samples = simulate_devices(random_devices(8, SEED), 8, SEED)[0]
    pairs = np.resize(_as_int16(samples), (power.size, 2))
    pairs.tofile(paths["raw IQ"])
    wavfile.write(paths["WAV"], 250_000, pairs)
    (folder / "iq.sigmf-data").symlink_to(paths["raw IQ"])
    header = {"core:datatype": "ci16_le", "core:sample_rate": 250e3, "core:version": "1.0.0"}
    paths["SigMF"].write_text(json.dumps({"global": header, "captures": [{"core:sample_start": 0}], "annotations": []}))
    return paths


def write_signals(folder: Path, frames: int) -> dict[str, Path]:
    """The binary files have so many frames, and the text files a tenth as many series. `.npz` has few labels."""
    signals = simulate_signals(frames, seed=SEED)
    x, label = signals.x, signals.label
    paths = {
        "`.npz`": folder / "frames.npz",
        "RML2016 pickle": folder / "frames.pkl",
        "RML2018 HDF5": folder / "frames.h5",
        "UCR table": folder / "series.tsv",
        "UEA `.ts`": folder / "series.ts",
        "UCI HAR": folder / "har",
        "folder of captures": folder / "captures",
    }
    np.savez(paths["`.npz`"], iq=x, label=np.where(np.arange(frames) < _LABELS, label, -1), classes=signals.classes)
    by_class = {(name, 0): x[label == number] for number, name in enumerate(signals.classes.tolist())}
    paths["RML2016 pickle"].write_bytes(pickle.dumps(by_class))
    with h5py.File(paths["RML2018 HDF5"], "w") as file:
        file["X"], file["Y"] = x.swapaxes(1, 2), np.eye(len(signals.classes), dtype=int)[label]

    lines = np.resize([" ".join(f"{value:.5f}" for value in row) for row in x[:_DISTINCT, 0]], frames // 10).tolist()
    classes = np.resize(label[:_DISTINCT] % 6 + 1, len(lines)).tolist()
    table = "".join(f"{name} {line}\n" for name, line in zip(classes, lines, strict=True))
    paths["UCR table"].write_text(table.replace(" ", "\t"))
    cases = "".join(f"{line.replace(' ', ',')}:{name}\n" for name, line in zip(classes, lines, strict=True))
    paths["UEA `.ts`"].write_text(f"@problemName wide\n@classLabel true 1 2 3 4 5 6\n@data\n{cases}")
    part, count = paths["UCI HAR"] / "train", len(lines) // len(CHANNELS)
    (part / "Inertial Signals").mkdir(parents=True)
    for channel in CHANNELS:
        (part / f"Inertial Signals/{channel}_train.txt").write_text("\n".join(lines[:count]))
    for name in ("y", "subject"):
        (part / f"{name}_train.txt").write_text("\n".join(map(str, classes[:count])))

    for device in random_devices(6, SEED):
        (paths["folder of captures"] / device.name).mkdir(parents=True)
        for number in range(max(2, frames // 10_000)):
            capture = _as_int16(simulate_devices([device], 2, SEED + number)[0])
            capture.tofile(paths["folder of captures"] / device.name / f"g{number}_433.92M_250k.cs16")
    return paths


def _as_int16(samples: np.ndarray) -> np.ndarray:
    return (64 * samples.view(np.float32)).astype(np.int16).reshape(-1, 2)


def sweep_lines(power: np.ndarray, rows: int, hop_bins: int) -> Iterator[str]:
    """A text for each sweep. A hop of many bins ends in rtl_power's duplicate."""

    def hop(number: int, levels: list[float]) -> str:
        low, cells = 88_000_000 + number * hop_bins * 5000, levels + levels[-1:] * (hop_bins > 5)
        return f"@, {low}, {low + hop_bins * 5000}, 5000.00, 20, {', '.join(f'{cell:.2f}' for cell in cells)}\n"

    sweeps = [
        "".join(hop(*pair) for pair in enumerate(row.reshape(-1, hop_bins).tolist())) for row in power[:_DISTINCT]
    ]
    stamps = (f"{_START + dt.timedelta(seconds=row):%Y-%m-%d, %H:%M:%S}" for row in range(rows))
    return (sweeps[row % len(sweeps)].replace("@", stamp) for row, stamp in enumerate(stamps))
