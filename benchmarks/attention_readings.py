"""Readings of SGSSC's token attention (section 3.3) on one pretrained encoder, scored on the validation rows.

    sslspec --config=sgssc --config.data.simulated_channel=awgn --workdir=runs/awgn
    python -m benchmarks.attention_readings runs/awgn

Every reading has the run's own draws of labels and probe settings, and the best of its penalties. No test row is read.
"""

import argparse
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from ml_collections import ConfigDict

from sslspec.evaluation.splits import draw_labels, split_rows
from sslspec.io.saved_model import SavedModel
from sslspec.models import build_encoder
from sslspec.ops.losses import cross_entropy
from sslspec.papers.sgssc.model import PaperModel, Standardiser, all_tokens
from sslspec.runs.classification.job import load_data
from sslspec.runs.folder import read_record
from sslspec.training.embedding import Embedder

VALIDATION_ROWS = 2048
type Reading = Callable[[jax.Array], jax.Array]  # from tokens (B, layers, T, D) to features (B, F)


def gate(x: jax.Array, count: int) -> jax.Array:
    return 2 * nn.sigmoid(nn.Dense(count, kernel_init=nn.initializers.zeros)(nn.relu(nn.Dense(16)(x))))


def weighted(tokens: jax.Array, seen: jax.Array) -> jax.Array:
    """Each token times a weight that an MLP makes of `seen` (B, ...)."""
    weights = gate(seen.reshape(len(seen), -1), tokens.shape[1] * tokens.shape[2])
    return tokens * weights.reshape(*tokens.shape[:3], 1)


def as_built(tokens: jax.Array) -> jax.Array:
    return weighted(tokens, tokens.mean(-1)).mean((1, 2))


def by_features_and_place(tokens: jax.Array) -> jax.Array:
    score = nn.Dense(1, kernel_init=nn.initializers.zeros)(nn.relu(nn.Dense(16)(tokens)))
    place = nn.Dense(tokens[0, ..., 0].size, kernel_init=nn.initializers.zeros)(jnp.zeros(1))
    return (tokens * 2 * nn.sigmoid(score + place.reshape(score.shape[1:]))).mean((1, 2))


READINGS: dict[str, Reading] = {
    "Weights from the tokens' averages (as built)": as_built,
    "The same on tokens as they come": as_built,
    "Weights from the average token": lambda t: weighted(t, t.mean((1, 2))).mean((1, 2)),
    "A weight from each token's own features": lambda t: (t * gate(t, 1)).mean((1, 2)),
    "The same, and a bias for each token's place": by_features_and_place,
    "A sum for each layer, side by side": lambda t: (
        weighted(t, t.mean(-1)).mean(2).reshape(len(t), -1) / t.shape[1] ** 0.5
    ),
    "Weights that ignore the input": lambda t: weighted(t, jnp.ones((len(t), 1))).mean((1, 2)),
    "No weights: the mean of all layers": lambda t: t.mean((1, 2)),
    "No weights: the first layer": lambda t: t[:, 0].mean(1),
    "No weights: the last layer": lambda t: t[:, -1].mean(1),
    "The same, as it comes": lambda t: t[:, -1].mean(1),
    "The tokens' averages alone": lambda t: jax.nn.standardize(t.mean(-1), axis=(0, 1, 2)).reshape(len(t), -1),
}


class Probe(nn.Module):
    reading: Reading
    classes: int

    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        return nn.Dense(self.classes, kernel_init=nn.initializers.zeros)(self.reading(tokens))


def accuracies(
    probe: Probe, settings: ConfigDict, tokens: np.ndarray, label: np.ndarray, draws: list[np.ndarray], held: np.ndarray
) -> np.ndarray:
    """(draws, penalties) on the rows `held`."""
    optimizer = optax.adam(optax.cosine_decay_schedule(settings.learning_rate, settings.steps))

    def loss(params: Any, x: jax.Array, y: jax.Array, penalty: jax.Array) -> jax.Array:
        kernels = [layer["kernel"] for layer in params["params"].values()]
        return cross_entropy(probe.apply(params, x), y).mean() + penalty / 2 * sum((k**2).sum() for k in kernels)

    @jax.jit
    @functools.partial(jax.vmap, in_axes=(0, 0, None, None, None))
    def accuracy(key: jax.Array, penalty: jax.Array, batches: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
        def step(carried: Any, rows: jax.Array) -> Any:
            params, state = carried
            updates, state = optimizer.update(jax.grad(loss)(params, x[rows], y[rows], penalty), state)
            return (optax.apply_updates(params, updates), state), None

        params = probe.init(key, x[:1])
        (params, _), _ = jax.lax.scan(step, (params, optimizer.init(params)), batches)
        return (probe.apply(params, x[held]).argmax(-1) == y[held]).mean()

    keys, rng = jax.random.split(jax.random.key(0), len(settings.penalties)), np.random.default_rng(0)
    data, shape = jax.device_put((tokens, label)), (settings.steps, settings.batch_size)
    found = [accuracy(keys, np.divide(settings.penalties, len(rows)), rng.choice(rows, shape), *data) for rows in draws]
    return np.array(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path, help="of sgssc, on fully labelled signals")
    parser.add_argument("--labels", type=float, nargs="+", default=[132, 660], help="counts or fractions")
    parser.add_argument("--only", default="", help="a pattern for the readings to score")
    arguments = parser.parse_args()
    config = ConfigDict(read_record(arguments.run)["config"])
    signals, model = load_data(config), PaperModel.restore(SavedModel.read(arguments.run))
    split = split_rows(signals.label, signals.group, seed=config.seed)
    draws = [
        [split.train[draw_labels(signals.label[split.train], amount, seed=repeat)] for repeat in range(5)]
        for amount in (int(n) if n >= 1 else n for n in arguments.labels)
    ]
    held = np.random.default_rng(0).permutation(split.validation)[:VALIDATION_ROWS]
    rows = np.unique(np.concatenate([held, *map(np.concatenate, draws)]))
    raw = Embedder(build_encoder(model.spec), model.variables, all_tokens)(model.inputs(signals.x[rows]))
    trained_on = raw[~np.isin(rows, held)]
    standard = Standardiser.of(trained_on.mean(0), trained_on.mean(2, keepdims=True).std(0))(raw)
    places = [[np.searchsorted(rows, draw) for draw in amount] for amount in draws]
    for name, reading in READINGS.items():
        if not re.search(arguments.only, name):
            continue
        probe, tokens = Probe(reading, len(signals.classes)), raw if name.endswith(("come", "comes")) else standard
        cells = []
        for amount in places:
            found = accuracies(probe, config.probe, tokens, signals.label[rows], amount, np.searchsorted(rows, held))
            best = 100 * found[:, found.mean(0).argmax()]
            cells.append(f"{best.mean():.1f} ± {best.std():.1f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
