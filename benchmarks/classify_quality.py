"""The figures for frames and series in docs/results.md that the reference data's own scorer does not give.

    python -m benchmarks.classify_quality radio --unseen --labels 100 --set train.steps=400
    python -m benchmarks.classify_quality radio --samples-per-symbol 3.3 --length 128
    python -m benchmarks.classify_quality supervised --labels 132 --set train.steps=300
    python -m benchmarks.classify_quality series --seeds 0 1 2

Pretraining reads no label, so each task pretrains once for a seed and then refits for each draw of labels.
"""

import argparse
import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

from sslspec.classify import recipe as classify
from sslspec.classify.linear import scores
from sslspec.classify.suggest import choose
from sslspec.evaluation.classification_scores import classification_scores
from sslspec.evaluation.splits import draw_labels, split_rows
from sslspec.io.examples import ArrayExamples
from sslspec.io.signals import Signals
from sslspec.loading import load_signals
from sslspec.runs.classification.classifier import Classifier
from sslspec.runs.classification.recipe import SignalModel
from sslspec.runs.classification.rows import chunks, map_signals
from sslspec.runs.config_files import load_config
from sslspec.runs.pretraining import pretrain
from sslspec.runs.training_context import TrainingContext
from sslspec.simulate.channels import complex_noise
from sslspec.simulate.frames import simulate_signals
from sslspec.simulate.protocols.invention import invent
from sslspec.training.embedding import Embedder

Figures = Iterator[tuple[str, float]]
SERIES = ("Wafer", "POC", "PPOC", "Epilepsy", "HAPT")
UNSEEN_SERIES = ("ArrowHead", "BasicMotions", "GunPoint", "ItalyPowerDemand", "JapaneseVowels", "PickupGestureWiimoteZ")


def showing(signals: Signals, rows: np.ndarray) -> Signals:
    """`signals` with the labels of `rows` only."""
    label = np.full(len(signals), -1)
    label[rows] = signals.label[rows]
    return dataclasses.replace(signals, label=label)


def pretrained(config: ConfigDict, signals: Signals) -> SignalModel:
    return classify.fit(config, showing(signals, np.arange(0)), TrainingContext.for_config(config)).model


def predicted(config: ConfigDict, model: SignalModel, pool: Signals, test: Signals) -> np.ndarray:
    return assessed(config, model, pool, test)[0]


def assessed(config: ConfigDict, model: SignalModel, pool: Signals, test: Signals) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities of the `test` rows, and which are unfamiliar."""
    model = classify.refit(config, model.save(), pool).model
    classifier = Classifier.of("classify", classify.restore, model, pool, config.seed)
    probabilities, unfamiliar = zip(
        *(classifier.assess(test.x[rows]) for rows in chunks(test, np.arange(len(test)))), strict=True
    )
    return np.concatenate(probabilities), np.concatenate(unfamiliar)


def calibration_error(probabilities: np.ndarray, label: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten equal ranges of confidence."""
    right, confidence = probabilities.argmax(1) == label, probabilities.max(1)
    return np.abs(np.bincount(np.minimum((confidence * 10).astype(int), 9), right - confidence)).sum() / len(right)


def each_class(label: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`count` rows of every class, drawn as the reference scorer draws them."""
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.permutation(np.flatnonzero(label == one))[:count] for one in np.unique(label)])


def unseen_families(count: int, seed: int) -> Signals:
    """Frames of five OFDM and five chirp protocols, at -4 to 14 dB. The encoder of frames has met neither family."""
    inventor, rng, frames = np.random.default_rng(0), np.random.default_rng(seed), []
    for family in ("OFDM", "chirp") * 5:
        protocol = invent(inventor, family, 25e3, 0.2)
        z = np.concatenate([protocol.transmit(rng, 1e5) for _ in range(8)])
        cut = z[rng.integers(len(z) - 128, size=20 * count)[:, None] + np.arange(128)]
        cut = cut[np.mean(np.abs(cut) ** 2, axis=1) > 0.05][:count]
        gain = 10 ** (rng.uniform(-4, 14, (len(cut), 1)) / 20) * np.exp(2j * np.pi * rng.random((len(cut), 1)))
        frames.append(cut * gain + complex_noise(rng, cut.shape))
    return Signals.from_arrays(np.concatenate(frames), np.repeat(range(10), list(map(len, frames))))


def radio_sets(arguments: argparse.Namespace) -> tuple[Signals, Signals]:
    if arguments.unseen:
        return unseen_families(600, 1), unseen_families(200, 2)
    if arguments.samples_per_symbol is None:
        return tuple(load_signals(arguments.reference / f"modulation.{part}.npz") for part in ("train", "test"))
    shape = {"length": arguments.length, "samples_per_symbol": arguments.samples_per_symbol}
    return simulate_signals(22_000, "rician", 1, **shape), simulate_signals(8800, "rician", 2, **shape)


def radio(arguments: argparse.Namespace, config: ConfigDict) -> Figures:
    pool, test = radio_sets(arguments)
    model, classes = pretrained(config, pool), len(pool.classes)

    def score(name: str, signals: Signals) -> Figures:
        probabilities, unfamiliar = assessed(config, model, signals, test)
        yield f"{name}: accuracy", (probabilities.argmax(1) == test.label).mean()
        yield f"{name}: calibration error", calibration_error(probabilities, test.label)
        yield f"{name}: unfamiliar", unfamiliar.mean()

    for count in arguments.labels:
        for draw in range(config.seed, config.seed + arguments.draws):
            rows = each_class(pool.label, count // classes, draw)
            yield from score(f"{count} labels", showing(pool, rows))
            if arguments.more:
                yield from score(f"{count} labels, no unlabelled rows", pool.subset(np.sort(rows)))
    if arguments.more:
        rows = np.concatenate(choose(model, showing(pool, np.arange(0)), arguments.labels[0], config.seed))
        yield from score(f"{len(rows)} suggested labels", showing(pool, rows))
        yield from score("every label", pool)


def supervised(arguments: argparse.Namespace, config: ConfigDict) -> Figures:
    """The same encoder and optimiser, trained from scratch on the labelled frames alone."""
    pool, test = radio_sets(arguments)
    classes = len(pool.classes)
    train = config.train.to_dict() | {key: config.train[key] or config.iq[key] for key in ("steps", "batch_size")}
    method = {"name": "supervised", "classes": classes}
    settings = ConfigDict({"seed": config.seed, "model": config.iq.model, "method": method, "train": train})
    for count in arguments.labels:
        rows = each_class(pool.label, count // classes, config.seed)
        encoder, trained = pretrain(settings, ArrayExamples(x=pool.x[rows], label=pool.label[rows]), TrainingContext())
        head = trained.variables["params"]["classifier"]
        features = map_signals(Embedder(encoder, trained.encoder_variables), test)
        logits = scores(features, np.vstack([head["kernel"], head["bias"]]))
        yield f"{count} labels: accuracy", (logits.argmax(1) == test.label).mean()


def series_sets(arguments: argparse.Namespace) -> Iterator[tuple[str, Signals]]:
    if arguments.archive:
        yield from ((name, load_signals(arguments.archive / name)) for name in UNSEEN_SERIES)
    else:
        yield from ((name, load_signals(arguments.reference / "series" / f"{name}.npz")) for name in SERIES)


def series(arguments: argparse.Namespace, config: ConfigDict) -> Figures:
    """On the reference scorer's splits. The archive's sets are small, so they get 2 and 5 labels a class."""
    found, seed = defaultdict(list), config.seed
    for name, signals in series_sets(arguments):
        rows = np.arange(len(signals))
        rows, rest = train_test_split(rows, train_size=0.6, stratify=signals.label, random_state=seed)
        pool, test = signals.subset(rows), signals.subset(rest if arguments.archive else rest[: len(rest) // 2])
        model, rows = pretrained(config, pool), np.arange(len(pool))
        for amount in (2, 5) if arguments.archive else (0.01, 0.05):
            count = round(amount * len(pool))
            if arguments.archive:
                shown = each_class(pool.label, int(amount), seed)
            else:
                shown, _ = train_test_split(rows, train_size=count, stratify=pool.label, random_state=seed)
            probabilities, unfamiliar = assessed(config, model, showing(pool, shown), test)
            figures = {
                "macro-F1": f1_score(test.label, probabilities.argmax(1), average="macro"),
                "calibration error": calibration_error(probabilities, test.label),
                "unfamiliar": unfamiliar.mean(),
            }
            for score, value in figures.items():
                found[f"mean at {amount}: {score}"].append(value)
                yield f"{name} at {amount}: {score}", value
    yield from ((name, np.mean(values)) for name, values in found.items())


def protocol(arguments: argparse.Namespace, config: ConfigDict) -> Figures:
    """The row of `classify` among the comparison methods: the same split and draws of labels as they get."""
    signals = load_signals(arguments.reference / arguments.file)
    split = split_rows(signals.label, signals.group, seed=config.seed)
    pool, test = signals.subset(split.train), signals.subset(split.test)
    model = pretrained(config, pool)
    yield "examples a second", model.save().settings["pretraining"]["examples_per_second"]
    for amount in arguments.labels if signals.kind == "iq" else (0.01, 0.05):
        for draw in range(arguments.draws):
            shown = showing(pool, draw_labels(pool.label, amount, seed=config.seed * 1000 + draw))
            for name, score in classification_scores(
                test.label, predicted(config, model, shown, test).argmax(1)
            ).items():
                yield f"{name} at {amount}", score


def main() -> None:
    tasks = {task.__name__: task for task in (radio, supervised, series, protocol)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--reference", type=Path, default=Path(), help="the folder with the data of docs/results.md")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="overrides of the config")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--draws", type=int, default=3, help="of labels, for each seed")
    parser.add_argument("--labels", nargs="+", type=int, default=[132, 660])
    parser.add_argument(
        "--more", action="store_true", help="also without unlabelled rows, with suggested and all labels"
    )
    parser.add_argument("--samples-per-symbol", type=float, help="simulate the frames, instead of reading them")
    parser.add_argument("--unseen", action="store_true", help="frames of families that the encoder has never met")
    parser.add_argument("--length", type=int, default=128, help="of simulated frames")
    parser.add_argument("--file", default="modulation.train.npz", help="for the protocol, within --reference")
    parser.add_argument("--archive", type=Path, help="a folder with UCR and UEA sets, instead of the five series")
    arguments, figures = parser.parse_args(), defaultdict(list)
    for seed in arguments.seeds:
        config = load_config("classify", dict(pair.split("=", 1) for pair in arguments.set) | {"seed": seed})
        for name, value in tasks[arguments.task](arguments, config):
            figures[name].append(value)
    for name, values in figures.items():
        print(f"{name:48} {np.mean(values):.3f} ± {np.std(values):.3f}  ({', '.join(f'{v:.3f}' for v in values)})")


if __name__ == "__main__":
    main()
