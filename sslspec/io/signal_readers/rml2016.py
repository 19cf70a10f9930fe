"""RML2016.10a, RML2016.10b and RML22: a pickle of `{(modulation, snr): float32 (n, 2, L)}`."""

from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io import array_conversion as arrays
from sslspec.io.signal_readers.pickles import unpickle_arrays
from sslspec.io.signals import Signals


def read_rml2016(path: Path) -> Signals:
    """Rows are in the order of modulation and then SNR, whatever the order of the dict."""
    arrays.check_fits_in_memory(path.stat().st_size, "the pickle")
    with path.open("rb") as file:
        content = unpickle_arrays(file)
    if not (isinstance(content, dict) and content and all(map(_is_entry, content.items()))):
        raise InputError("the pickle must hold a dict from (modulation, snr) to arrays of frames, as RML2016.10a does")
    arrays.check_fits_in_memory(4 * sum(frames.size for frames in content.values()), "the pickle")
    keys = sorted(content, key=lambda key: (str(key[0]), key[1]))
    parts = [arrays.as_rows(np.asarray(content.pop(key)), "iq") for key in keys]
    if len(lengths := {part.shape[-1] for part in parts}) > 1:
        raise InputError(f"the frames must have one length, but have {sorted(lengths)}")
    names, snrs = np.repeat(np.array(keys, object), [len(part) for part in parts], axis=0).T
    return Signals.from_arrays(np.concatenate(parts), names, kind="iq", snr=snrs.astype(float), source=str(path))


def _is_entry(entry: object) -> bool:
    match entry:
        case ((str() | bytes(), int() | float()), np.ndarray()):
            return True
    return False
