"""Labelled radio frames in the style of RML2016.10a."""

from collections.abc import Sequence

import numpy as np

from sslspec.errors import InputError
from sslspec.io.array_conversion import MAX_BYTES_IN_MEMORY, MAX_LENGTH, as_rows
from sslspec.io.signals import Signals
from sslspec.simulate.channels import CHANNELS, add_noise, unit_power
from sslspec.simulate.modulators import rml_modulators

_BATCH_SAMPLES = 1 << 16  # small enough to stay in the CPU's cache


def simulate_signals(
    count: int,
    channel: str = "rician",
    seed: int = 0,
    *,
    length: int = 128,
    samples_per_symbol: float = 8,
    snrs_db: Sequence[float] = range(-20, 20, 2),
    classes: Sequence[str] | None = None,
) -> Signals:
    """`count` frames that run through the classes, and then the SNRs, in turn. The paper's set has 220,000.

    Each frame has power 1, noise included, so that its level tells nothing of its class or SNR.
    """
    modulators = rml_modulators(samples_per_symbol)
    classes = list(modulators if classes is None else classes)
    for what, names, known in (("channel", [channel], CHANNELS), ("modulation", classes, modulators)):
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"there is no {what} {unknown[0]!r}; choose from {', '.join(known)}")
    if not (count > 0 and 0 < length <= MAX_LENGTH and samples_per_symbol >= 1 and len(snrs_db) and classes):
        raise InputError(f"simulate at least one frame, class, SNR and sample a symbol, in 1 to {MAX_LENGTH} samples")
    if count * length * 8 > MAX_BYTES_IN_MEMORY:
        raise InputError(f"{count} frames of {length} samples are past the limit of {MAX_BYTES_IN_MEMORY >> 30} GiB")
    # The channel's name joins the seed, so that two channels share no frames and a transfer between them is honest.
    rng, link = np.random.default_rng([seed, *channel.encode()]), CHANNELS[channel]
    turn, label = np.divmod(np.arange(count), len(classes))
    snr = np.asarray(snrs_db, np.float32)[turn % len(snrs_db)]
    x, batch = np.empty((count, 2, length), np.float32), max(_BATCH_SAMPLES // length, 1)
    for i, name in enumerate(classes):
        members = np.flatnonzero(label == i)
        for start in range(0, len(members), batch):
            rows = members[start : start + batch]
            sent = modulators[name](rng, len(rows), length + 2 * link.margin(length))
            x[rows] = as_rows(unit_power(add_noise(rng, link(rng, sent, length), snr[rows])), "iq")
    return Signals.from_arrays(x, label, kind="iq", classes=classes, snr=snr, source=f"simulated {channel}")
