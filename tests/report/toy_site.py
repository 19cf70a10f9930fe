"""A sweep of a small site, as rtl_power writes it: 300 rows of 10 s, and 200 bins of 10 kHz from 100 MHz."""

import csv
import datetime as dt

import numpy as np

STATION, NEIGHBOUR, SPUR, METERS = "100.4", "100.9", "101.2", "101.6"  # as their frequencies begin


def write_sweep(path, seed=0, newcomer=False):
    """Two meters share a channel: five bursts are 12 dB stronger than the other five."""
    power = np.random.default_rng(seed).normal(-60, 0.5, (300, 200))
    power[:, 38:48], power[:, 88:98], power[:, 124:126] = -20, -30, -45
    for burst, top in enumerate(range(10, 300, 30)):
        power[top : top + 4, 162:168] = -25 - 12 * (burst % 2)
    if newcomer:
        power[150:, 10:18] = -28
    power += np.random.default_rng(seed + 9).normal(0, 0.1, power.shape)
    start = dt.datetime(2024, 6, 3 + seed, 8)
    path.write_text(
        "".join(
            f"{start + dt.timedelta(seconds=10 * row):%Y-%m-%d, %H:%M:%S}, 100000000, 102000000, 10000, 9, "
            f"{', '.join(f'{level:.2f}' for level in levels)}\n"
            for row, levels in enumerate(power)
        )
    )
    return path


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
