"""Occupancy on the reference data, by the definitions of its scoring tool. `pytest -s` prints the figures."""

import csv
import tarfile

import numpy as np

from sslspec.activity.scan import scan
from sslspec.io.recordings import load_recording
from sslspec.io.tiles import TileGrid


def occupied(path, **options):
    return np.concatenate([scanned.occupied for scanned in scan(TileGrid(load_recording(path, **options)).bands())])


def test_the_labelled_waterfall(shared_data):
    inside = np.zeros((32_768, 1024), bool)
    with (shared_data / "waterfall.boxes.csv").open() as file:
        for box in csv.DictReader(file):
            inside[int(box["row_start"]) : int(box["row_stop"]), int(box["bin_start"]) : int(box["bin_stop"])] = True
    area = inside.reshape(-1, 128, 8, 128).sum(axis=(1, 3)).ravel()
    scored = (area == 0) | (area >= 30)
    found, truth = occupied(shared_data / "waterfall.h5")[scored], area[scored] > 0
    f1 = 2 * (found & truth).sum() / (found.sum() + truth.sum())
    print(f"F1 {f1:.4f}: {(found != truth).sum()} of {len(truth)} tiles wrong")
    assert f1 >= 0.995  # the box of a drifting signal has corners in tiles that the signal misses


def test_real_captures(shared_data, tmp_path):
    with tarfile.open(shared_data / "captures.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    found, duty = [], []
    for path in sorted(tmp_path.glob("*.cu8")):
        samples = np.fromfile(path, np.uint8).astype(np.float32) - 127.5
        power = (samples[: len(samples) // 32_768 * 32_768].reshape(-1, 128, 256) ** 2).mean(axis=2)
        duty.extend((power > np.percentile(power, 5) * 10**0.6).mean(axis=1))
        found.extend(occupied(path, fft_size=128)[: len(power)])
    bursts, others = np.array(found)[np.array(duty) >= 0.1], np.array(found)[np.array(duty) == 0]
    print(f"occupied: {bursts.sum()} of {len(bursts)} tiles with bursts, {others.sum()} of {len(others)} without")
    assert bursts.mean() >= 0.99
