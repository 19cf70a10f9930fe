"""What the shipped encoder says of signals that it never trained on, and what each part of a kind's point adds.

python -m benchmarks.encoder_quality gnuradio gnuradio.npz    # from gnuradio_transmissions.py
python -m benchmarks.encoder_quality bands REFERENCE          # a folder with the real transmissions and their mixer
python -m benchmarks.encoder_quality simulated
"""

import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

import sslspec
from sslspec.activity.channeliser import Baseband
from sslspec.explore.kinds import find_kinds, reaches
from sslspec.features.embedding import Embedding, points_of
from sslspec.features.encoder.describe import Descriptions, Heard, TransmissionEncoder
from sslspec.features.encoder.inputs import network_inputs
from sslspec.features.encoder.modulations import MODULATIONS
from sslspec.ops.vectors import distances, unit_length
from sslspec.simulate.protocols.hearings import any_protocol, hear

SCENES, DRAWS = 3, 8
_UNTRAINED_CHANNELS = [0, 1, 2, 12]  # those of the envelope and the duration do best


class Scene(NamedTuple):
    protocols: np.ndarray
    variants: dict[str, np.ndarray]  # each one's points


def print_confusion(title: str, pairs: Iterable[Sequence[str]]) -> None:
    counts = Counter((MODULATIONS.get(true, true), MODULATIONS.get(said, said) or "nothing") for true, said in pairs)
    print(f"\n{title}: {sum(n for (true, said), n in counts.items() if true == said) / counts.total():.3f}")
    for family in dict.fromkeys(true for true, _ in counts):
        print(f"  {family}:", ", ".join(f"{said} {n}" for (true, said), n in counts.most_common() if true == family))


def variants(heard: Sequence[Heard], said: Descriptions) -> dict[str, np.ndarray]:
    rhythms = np.stack([network_inputs(one.samples, one.rate_hz, one.noise_power).rhythm for one in heard])
    untrained = unit_length(rhythms[..., _UNTRAINED_CHANNELS].reshape(len(heard), -1))
    return {
        "whole": points_of(said),
        "no envelope spectrum": said.embedding * np.linalg.norm(points_of(said)[0]),
        **{f"no network, kinds {far} apart": untrained / far for far in (0.6, 0.7, 0.85)},
    }


def kinds_of(points: np.ndarray) -> np.ndarray:
    return find_kinds(points, np.ones(len(points)), 1.0, 1000, Embedding.finest_distance)


def named_and_unknown(points: np.ndarray, protocols: np.ndarray, draw: int) -> tuple[float, float]:
    """Learn and name half of the transmissions of 70% of the protocols, and meet all the others."""
    rng, names = np.random.default_rng(draw), np.unique(protocols)
    known = rng.permutation(names)[: round(0.7 * len(names))]
    rows = [rng.permutation(np.flatnonzero(protocols == name)) for name in known]
    learnt, later = (np.concatenate([own[half::2] for own in rows]) for half in (0, 1))
    kinds, between = kinds_of(points[learnt]), distances(points, points[learnt])
    called = np.array([Counter(protocols[learnt][kinds == kind]).most_common(1)[0][0] for kind in kinds])
    nearest = between.argmin(1)
    familiar = between.min(1) <= reaches(Embedding(), points[learnt], kinds)[nearest]
    return (familiar & (called[nearest] == protocols))[later].mean(), (~familiar)[~np.isin(protocols, known)].mean()


def print_ablation(title: str, scenes: Iterable[Scene]) -> None:
    scores = defaultdict(list)
    for protocols, by_variant in scenes:
        for name, points in by_variant.items():
            later = np.mean([named_and_unknown(points, protocols, draw) for draw in range(DRAWS)], 0)
            scores[name].append([adjusted_rand_score(protocols, kinds_of(points)), *later])
    print(f"\n{title}: ARI, known named, new unknown")
    for name, values in scores.items():
        print(f"  {name:32}", np.mean(values, 0).round(3), "±", np.std(values, 0).round(3))


def gnuradio(path: str) -> None:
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


def bands(reference: str) -> None:
    """Only the transmissions that the tracker finds count in the ablation."""
    sys.path.insert(0, str(Path(reference, "tools")))
    import scenes
    from score_boxes import match

    sent = scenes.load_transmissions(Path(reference, "data", "transmissions.npz"))
    names = sorted({one.protocol for one in sent})
    for title, snrs_db in (("clear", (15, 30)), ("faint", (6, 15))):
        pairs, halves = [], defaultdict(list)
        for seed in range(SCENES):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "band_433.92M_1000k.cu8")
                truth, _ = scenes.write_band(path, sent, snrs_db, np.random.default_rng(seed))
                rows = match([vars(one) for one in sslspec.find_transmissions(sslspec.load_recording(path))], truth)
            boxes, heard = zip(
                *((box, row["baseband"]) for box, row in zip(truth, rows, strict=True) if row), strict=True
            )
            said, protocols = TransmissionEncoder().describe(heard), np.array([box.protocol for box in boxes])
            pairs += zip((box.modulation for box in boxes), said.modulation, strict=True)
            by_variant = variants(heard, said)
            for half, chosen in (("designed on", names[::2]), ("others", names[1::2])):
                own = np.isin(protocols, chosen)
                halves[half].append(Scene(protocols[own], {name: points[own] for name, points in by_variant.items()}))
        print_confusion(f"Real protocols, {title}", pairs)
        for half, found in halves.items():
            print_ablation(f"Real protocols, {title}, {half}", found)


def simulated() -> None:
    print_ablation("Twenty new made-up protocols of OOK, FSK and PSK", map(_simulated_scene, range(SCENES)))


def _simulated_scene(seed: int) -> Scene:
    rng = np.random.default_rng([seed, 1 << 30])  # training counts its protocols from 0

    def protocols() -> Iterator:
        while True:
            if (protocol := any_protocol(rng)).family in ("OOK", "FSK", "PSK"):
                yield protocol

    heard = [hear(rng, protocol) for _, protocol in zip(range(20), protocols(), strict=False) for _ in range(8)]
    return Scene(np.arange(20).repeat(8), variants(heard, TransmissionEncoder().describe(heard)))


if __name__ == "__main__":
    sslspec.tune_process()
    {"gnuradio": gnuradio, "bands": bands, "simulated": simulated}[sys.argv[1]](*sys.argv[2:])
