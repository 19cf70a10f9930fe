import numpy as np

from sslspec.data_builders.signals import signal_examples
from sslspec.simulate.frames import simulate_signals


def test_the_dataset_holds_the_signals_in_order_and_no_labels():
    for seed in (0, 1):
        signals, rows = simulate_signals(30, seed=seed), np.array([29, 0, 7])
        batch = signal_examples(signals).take(rows)
        assert list(batch) == ["x"]
        np.testing.assert_array_equal(batch["x"], signals.x[rows])
