"""Self-supervised learning on radio spectrum. Names load on first use, so that importing the package is quick."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sslspec.activity.tracker import find_transmissions
    from sslspec.errors import InputError, SslspecError
    from sslspec.estimators.loading import load
    from sslspec.estimators.signal_classifier import SignalClassifier
    from sslspec.estimators.signal_encoder import SelfSupervisedEncoder
    from sslspec.estimators.spectrum_clusterer import SpectrumClusterer
    from sslspec.io.recording import Recording
    from sslspec.io.recordings import load_recording
    from sslspec.io.signals import Signals
    from sslspec.loading import load_signals
    from sslspec.process import tune_process
    from sslspec.training.conformance import check_method

_HOMES = {
    "InputError": "errors",
    "Recording": "io.recording",
    "SelfSupervisedEncoder": "estimators.signal_encoder",
    "SignalClassifier": "estimators.signal_classifier",
    "Signals": "io.signals",
    "SpectrumClusterer": "estimators.spectrum_clusterer",
    "SslspecError": "errors",
    "check_method": "training.conformance",
    "find_transmissions": "activity.tracker",
    "load": "estimators.loading",
    "load_recording": "io.recordings",
    "load_signals": "loading",
    "tune_process": "process",
}
__all__ = [
    "InputError",
    "Recording",
    "SelfSupervisedEncoder",
    "SignalClassifier",
    "Signals",
    "SpectrumClusterer",
    "SslspecError",
    "check_method",
    "find_transmissions",
    "load",
    "load_recording",
    "load_signals",
    "tune_process",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sslspec' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sslspec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
