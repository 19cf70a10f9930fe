"""Does a classifier that has seen only our simulated frames recognise GNU Radio's?

    python -m benchmarks.generator_cross_check modulation.train.npz modulation.test.npz

The same small network is trained once on each generator's Rician frames, with every label.
"""

import argparse
from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from sslspec.io.examples import ArrayExamples
from sslspec.io.signals import Signals
from sslspec.loading import load_signals
from sslspec.methods.supervised import Supervised
from sslspec.models.encoder import Encoded, Encoder
from sslspec.simulate.frames import simulate_signals
from sslspec.training.embedding import Embedder
from sslspec.training.loop import train
from sslspec.training.settings import TrainSettings

SETTINGS = TrainSettings(epochs=12, learning_rate=5e-3, weight_decay=0.05, schedule="cosine")
CLEAR_FROM_DB = 6


class LagCnn(Encoder):
    """Three convolutions on the magnitude and on products at several lags, none of which shows the carrier's phase."""

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> Encoded:
        iq = jax.lax.complex(x[:, 0], x[:, 1])
        iq /= jnp.sqrt(jnp.mean(jnp.abs(iq) ** 2, axis=1, keepdims=True))
        smooth = sum(jnp.roll(iq, lag, axis=1) for lag in range(4)) / 4
        products = jnp.stack([z * jnp.roll(z, lag, axis=1).conj() for z in (iq, smooth) for lag in (1, 4, 8)], axis=-1)
        hidden = jnp.concatenate([jnp.abs(jnp.stack([iq, smooth], axis=-1)), products.real, products.imag], axis=-1)
        for width in (32, 48, 64):
            hidden = nn.relu(nn.LayerNorm()(nn.Conv(width, (4,), strides=2)(hidden)))
        return Encoded(hidden.mean(axis=1), (hidden,))


def fit(signals: Signals) -> Callable[[Signals], np.ndarray]:
    method = Supervised(LagCnn(), len(signals.classes))
    trained = train(method, ArrayExamples(x=np.asarray(signals.x), label=signals.label), SETTINGS, seed=0)
    embed, head = Embedder(LagCnn(), trained.encoder_variables), trained.variables["params"]["classifier"]
    return lambda test: (embed(np.asarray(test.x)) @ head["kernel"] + head["bias"]).argmax(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", type=load_signals, help="frames of RML2016.10a's classes from another generator")
    parser.add_argument("test", type=load_signals, help="more of them")
    arguments = parser.parse_args()
    theirs, test, classes = arguments.train, arguments.test, arguments.train.classes.tolist()
    ours, our_test = (simulate_signals(len(like), seed=i, classes=classes) for i, like in enumerate([theirs, test]))
    from_theirs, from_ours = fit(theirs), fit(ours)
    crossed = from_ours(test)
    right = [from_theirs(test) == test.label, crossed == test.label, from_ours(our_test) == our_test.label]
    parts = [test, test, our_test]

    def print_row(title: str, rows: list[np.ndarray], note: str = "") -> None:
        scores = (f"{hits[chosen].mean():.3f}" for hits, chosen in zip(right, rows, strict=True))
        print(f"| {title} | {' | '.join(scores)} | {note} |")

    print("| Accuracy | Theirs on theirs | Ours on theirs | Ours on ours | Ours most often takes theirs for |")
    print("| --- | --- | --- | --- | --- |")
    print_row("All SNRs", [np.arange(len(part)) for part in parts])
    clear = [np.greater_equal(part.snr, CLEAR_FROM_DB) for part in parts]
    print_row(f"From {CLEAR_FROM_DB} dB", clear)
    for label, name in enumerate(classes):
        rows = [chosen & (part.label == label) for chosen, part in zip(clear, parts, strict=True)]
        shares = np.bincount(crossed[rows[1] & ~right[1]], minlength=len(classes)) / rows[1].sum()
        note = f"{classes[shares.argmax()]} ({shares.max():.2f})" if shares.max() >= 0.05 else ""
        print_row(f"{name}, from {CLEAR_FROM_DB} dB", rows, note)


if __name__ == "__main__":
    main()
