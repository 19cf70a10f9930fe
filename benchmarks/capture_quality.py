"""How well `classify` tells IQ captures apart from one or two labelled files a class, and what each part is worth.

    python -m benchmarks.capture_quality design       # every second real protocol: the settings were chosen on these
    python -m benchmarks.capture_quality others       # the other real protocols
    python -m benchmarks.capture_quality devices      # real captures as they were recorded
    python -m benchmarks.capture_quality invented     # made-up protocols, a third of them of varying length
    python -m benchmarks.capture_quality families     # the same, with the family of modulation as the class

Labelled files are clear and at 250 kS/s. Every second other file is at 1,024 kS/s, but for `devices`.
"""

import argparse
import csv
import dataclasses
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from scipy.signal import resample_poly

from benchmarks.classify_quality import calibration_error, each_class
from sslspec.classify import recipe, transmissions
from sslspec.features.encoder.describe import TransmissionEncoder
from sslspec.io.signals import Signals
from sslspec.loading import load_cut
from sslspec.ops.vectors import unit_length
from sslspec.runs.classification.classifier import Classifier
from sslspec.runs.classification.predictions import classify, mean_by
from sslspec.runs.config_files import load_config
from sslspec.runs.training_context import TrainingContext
from sslspec.simulate.channels import complex_noise
from sslspec.simulate.protocols.flaws import on_the_air
from sslspec.simulate.protocols.invention import invent

type Sent = tuple[str, np.ndarray, float, float]  # class, samples of power 1, rate, most SNR that its own noise allows
SNRS_DB = {"labelled": (25, 30), "clear": (15, 30), "faint": (6, 15)}  # over the noise in 10 kHz
RATES_HZ = (250_000, 1_024_000)
_OUTPUTS = TransmissionEncoder.outputs


def untrained(encoder: TransmissionEncoder, shape: np.ndarray, rhythm: np.ndarray) -> tuple:
    """The encoder's timing input in place of its embedding, and no modulation."""
    outputs = _OUTPUTS(encoder, shape, rhythm)
    timing = unit_length(rhythm[..., :-1].reshape(len(rhythm), -1))
    return outputs._replace(embedding=timing, modulation=0 * outputs.modulation)


VARIANTS = {
    "whole": (transmissions, {"_PENALTY": transmissions._PENALTY}),
    "no encoder": (TransmissionEncoder, {"outputs": untrained}),
    "no duration": (transmissions, {"_DURATION_WEIGHT": 0.0}),
    "no modulation": (transmissions, {"_MODULATION_WEIGHT": 0.0}),
    "with neighbours": (transmissions.Transmissions, {"propagates": True}),
}


def real(reference: Path, half: int) -> Iterator[Sent]:
    data = dict(np.load(reference / "transmissions.npz"))
    parts = np.split((data["iq"] / np.float32(24)).view(np.complex64)[:, 0], data["stop"][:-1])
    chosen = np.unique(data["protocol"])[half::2]
    return (
        sent
        for sent in zip(data["protocol"], parts, data["rate_hz"], data["snr_db"] - 6, strict=True)
        if sent[0] in chosen
    )


def invented(by_family: bool, rng: np.random.Generator) -> Iterator[Sent]:
    for number, family in enumerate(("OOK", "FSK", "PSK", "QAM", "OFDM", "chirp") * (12 if by_family else 3)):
        protocol = invent(rng, family, rng.uniform(5e3, 20e3), rng.uniform(0.08, 0.3))
        for _ in range(1 if by_family else 4):
            z = on_the_air(rng, protocol.transmit(rng, RATES_HZ[0]), RATES_HZ[0], protocol.scheme.bandwidth_hz)
            yield family if by_family else f"{family}{number}", z, RATES_HZ[0], np.inf


def recorded(sent: list[Sent], folder: Path, rng: np.random.Generator) -> dict[str, Signals]:
    """Each transmission in a file of its own, off centre and with silence around it, at each level."""
    for level, snrs_db in SNRS_DB.items():
        for number, (name, z, own_rate, most_db) in enumerate(sent):
            rate = RATES_HZ[level != "labelled" and number % 2]
            z = np.pad(resample_poly(z, rate, int(own_rate)), (rate * rng.uniform(0.1, 0.3, 2)).astype(int))
            z = z * np.sqrt(10 ** (min(rng.uniform(*snrs_db), most_db) / 10) * 10e3 / rate)
            z = z * np.exp(2j * np.pi * rng.uniform(-50e3, 50e3) / rate * np.arange(len(z)))
            (folder / level / name).mkdir(parents=True, exist_ok=True)
            air = (z + complex_noise(rng, (1, len(z)))[0]).astype(np.complex64)
            air.tofile(folder / level / name / f"g{number:03}_433.92M_{rate // 1000}k.cf32")
    return {level: load_cut(str(folder / level), "transmissions") for level in SNRS_DB}


def devices(reference: Path, folder: Path) -> dict[str, Signals]:
    with tarfile.open(reference / "captures.tar.xz") as archive, (reference / "captures.labels.csv").open() as table:
        archive.extractall(folder, filter="data")
        for row in csv.DictReader(table):
            (folder / row["device"]).mkdir(exist_ok=True)
            (folder / row["file"]).rename(folder / row["device"] / row["file"])
    return dict.fromkeys(("labelled", "as recorded"), load_cut(str(folder), "transmissions"))


def scores(sets: dict[str, Signals], count: int, draw: int, newcomers: bool) -> Iterator[tuple[str, float]]:
    """The labelled level's other files are the unlabelled rows. `newcomers` leaves out every third class."""
    pool, config = sets["labelled"], load_config("classify")
    true = np.zeros(len(pool.sources), int)
    true[pool.source[pool.labelled]] = pool.label[pool.labelled]
    new = newcomers & (true % 3 == draw % 3)
    files = np.setdiff1d(each_class(true, count, draw), np.flatnonzero(new))
    shown = dataclasses.replace(pool, label=np.where(np.isin(pool.source, files), pool.label, -1))
    shown = shown.subset(shown.labelled) if newcomers else shown
    model = recipe.fit(config, shown, TrainingContext()).model
    classifier, others = Classifier.of("classify", recipe.restore, model, shown, 0), ~np.isin(range(len(true)), files)
    for level, test in list(sets.items())[1:]:
        found = classify(classifier, test)
        if newcomers:
            yield f"{level}: unfamiliar, of new classes", found.lines.unfamiliar[new].mean()
            yield f"{level}: unfamiliar, of known ones", found.lines.unfamiliar[others & ~new].mean()
        else:
            probabilities = mean_by(test.source[test.main], found.probabilities[test.main], len(true))
            yield f"{level}: accuracy", (found.lines.label == true)[others].mean()
            yield f"{level}: calibration error", calibration_error(probabilities[others], true[others])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=("design", "others", "devices", "invented", "families"))
    parser.add_argument("--reference", type=Path, default=Path(), help="the folder with the data of docs/results.md")
    parser.add_argument("--labels", type=int, default=1, help="files a class")
    parser.add_argument("--draws", type=int, default=12)
    arguments, rng, figures = parser.parse_args(), np.random.default_rng(0), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        if arguments.task == "devices":
            sets = devices(arguments.reference, Path(folder))
        elif arguments.task in ("design", "others"):
            sets = recorded(list(real(arguments.reference, arguments.task == "others")), Path(folder), rng)
        else:
            sets = recorded(list(invented(arguments.task == "families", rng)), Path(folder), rng)
        for variant, (owner, changes) in VARIANTS.items():
            with mock.patch.multiple(owner, **changes):
                for draw in range(arguments.draws):
                    for newcomers in (False, True)[: 1 + (variant == "whole")]:
                        for name, value in scores(sets, arguments.labels, draw, newcomers):
                            figures[f"{variant}, {name}"].append(value)
    for name, values in figures.items():
        print(f"{name:56} {np.mean(values):.3f} ± {np.std(values):.3f}")


if __name__ == "__main__":
    main()
