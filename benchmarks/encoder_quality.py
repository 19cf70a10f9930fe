"""What the shipped encoder says of signals that it never trained on, and what its learnt part adds.

    python -m benchmarks.encoder_quality gnuradio.npz ../shared

The first file is from `gnuradio_transmissions.py`. The folder holds `tools/scenes.py` and the real transmissions.
"""

import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import sslspec
from sslspec.activity.channeliser import Baseband
from sslspec.explore.kinds import find_kinds
from sslspec.features.embedding import Embedding
from sslspec.features.encoder.describe import TransmissionEncoder
from sslspec.features.encoder.inputs import network_inputs
from sslspec.features.encoder.modulations import MODULATIONS
from sslspec.ops.vectors import unit_length


def print_confusion(title, pairs):
    counts = Counter((MODULATIONS.get(true, true), MODULATIONS.get(said, said) or "nothing") for true, said in pairs)
    print(f"\n{title}: {sum(n for (true, said), n in counts.items() if true == said) / counts.total():.3f}")
    for family in dict.fromkeys(true for true, _ in counts):
        print(f"  {family}:", ", ".join(f"{said} {n}" for (true, said), n in counts.most_common() if true == family))


def gnu_radio(path):
    data = dict(np.load(path))
    parts = zip(np.split(data["samples"], data["stop"][:-1]), data["noise_power"], strict=True)
    said = TransmissionEncoder().describe([Baseband(z, float(data["rate_hz"]), 0, noise) for z, noise in parts])
    pairs = np.stack([data["modulation"], said.modulation], 1)
    print_confusion("GNU Radio", pairs)
    for snr_db in np.unique(data["snr_db"]):
        right = [MODULATIONS.get(a, a) == MODULATIONS.get(b, b) for a, b in pairs[data["snr_db"] == snr_db]]
        print(f"  at {snr_db} dB: {np.mean(right):.3f}")
    error = np.abs(said.symbol_rate_hz / data["symbol_rate_hz"] - 1)[np.isfinite(data["symbol_rate_hz"])]
    print(f"  symbol rates: {len(error)}, within 1% {(error <= 0.01).sum()}, wrong {(error > 0.01).sum()}")


def real_bands(shared, title, snrs_db):
    sys.path.insert(0, str(shared / "tools"))
    import scenes
    from score_boxes import match

    sent, describer = scenes.load_transmissions(shared / "data" / "transmissions.npz"), Embedding()
    designed_on, scores, pairs = sorted({one.protocol for one in sent})[::2], defaultdict(list), []
    for seed in range(3):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "band_433.92M_1000k.cu8")
            truth, _ = scenes.write_band(path, sent, snrs_db, np.random.default_rng(seed))
            found = list(sslspec.find_transmissions(sslspec.load_recording(path)))
        number = [
            row.get("number", -1) for row in match([vars(one) | {"number": n} for n, one in enumerate(found)], truth)
        ]
        started, described = time.process_time(), describer.describe(found)
        scores["ms each"].append([(time.process_time() - started) / len(found) * 1e3])
        pairs += [(box.modulation, [*described.modulation, ""][n]) for box, n in zip(truth, number, strict=True)]
        rhythms = [
            network_inputs(one.baseband.samples, one.baseband.rate_hz, one.baseband.noise_power).rhythm for one in found
        ]
        # Of the untrained channels, those of the envelope and the duration do best.
        untrained = unit_length(np.stack(rhythms)[..., [0, 1, 2, 12]].reshape(len(found), -1))
        variants = {
            "shipped": (described.points, 1.0, describer.finest_distance),
            "one fixed distance": (described.points, 0.7, 1.0),
            **{f"untrained at {far}": (untrained, far, describer.finest_distance) for far in (0.5, 0.6, 0.7)},
        }
        protocols, weights = np.array([box.protocol for box in truth]), np.ones(len(found))
        for name, (points, separation, finest) in variants.items():
            kinds = find_kinds(points, weights, separation, 1000, finest)
            labels = np.where(np.array(number) < 0, -1 - np.arange(len(truth)), kinds[number])
            half = np.isin(protocols, designed_on)
            scores[name].append([adjusted_rand_score(protocols[rows], labels[rows]) for rows in (..., half, ~half)])
    print_confusion(f"Real protocols, {title}", pairs)
    print("  ARI of all, of every second protocol, and of the rest")
    for name, values in scores.items():
        print(f"  {name}:", np.mean(values, 0).round(3))


if __name__ == "__main__":
    gnu_radio(sys.argv[1])
    for title, snrs_db in (("clear", (15, 30)), ("faint", (6, 15))):
        real_bands(Path(sys.argv[2]), title, snrs_db)
