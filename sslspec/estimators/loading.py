"""Open a finished run as the estimator that matches it."""

import os

from sklearn.base import BaseEstimator

from sslspec.io.bucket import local_run
from sslspec.io.saved_model import SavedModel


def load(folder: str | os.PathLike[str]) -> BaseEstimator:
    """Open a finished run, with the names as its tables give them now.

    Args:
        folder: The run's `--workdir`, local or on `gs://`.

    Returns:
        A fitted `SpectrumClusterer` or `SignalClassifier`; if it had no labels, a `SelfSupervisedEncoder`. Its
        parameters are the nearest packaged config and what differs from it, so that a clone trains alike.

    Example:
        After `sslspec --config=explore --config.data.path=sweep.csv --workdir=runs/roof`:

        >>> import sslspec
        >>> sslspec.load("runs/roof").emitters_.columns[:4]
        ['emitter', 'name', 'cluster', 'centre_hz']
    """
    run = local_run(folder)
    settings = SavedModel.read(run).settings
    if settings["job"] == "clustering":
        from sslspec.estimators.spectrum_clusterer import SpectrumClusterer

        return SpectrumClusterer.from_run(run)
    from sslspec.estimators.signal_classifier import SignalClassifier
    from sslspec.estimators.signal_encoder import SelfSupervisedEncoder

    return (SignalClassifier if settings["signals"]["classes"] else SelfSupervisedEncoder).from_run(run)
