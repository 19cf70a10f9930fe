"""The thresholds that the parts of the tracker share, each with its unit and its reason."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Thresholds:
    # In standard deviations of the noise.
    seed_sigmas: float = 5.2  # a box of the search is worth fitting: about once in ten million pixels of noise
    detection_sigmas: float = 7.0  # a fitted box is real: less than once in an hour and a megahertz of noise
    valley_sigmas: float = 4.0  # each of a peak and a valley may stray this far by chance
    keyed_sigmas: float = 4.0  # two envelopes depend on each other
    # As log-likelihood ratios, in nats.
    switch_nats: float = 10.0  # the evidence that it takes to switch between on and off
    # In dB.
    least_contrast_db: float = 1.5  # real floors ripple by this much, however long one averages
    floor_error_db: float = 0.15  # the standard deviation of floor and gain; twice that under single FFTs
    valley_db: float = 3.0  # a dip this deep parts two neighbours
    core_db: float = 20.0  # what lies this far below a signal's peak counts as off
    alike_db: float = 10.0  # one sender's tones, packets and skirts vary by less
    distortion_db: float = 20.0  # a receiver that does not clip keeps its own products this far down
    gain_step_db: float = 0.3  # a smaller change of the whole band's level is left to the least contrast
    impulse_db: float = 6.0  # a moment that lifts the whole band by less is interference, and no transmission
    hop_gain_db: float = 6.0  # a hop that leaves the others by more holds a wide signal
    # As a share of energy.
    crumb_share: float = 0.03  # what has less of a signal's neither widens its core nor, at its edges, is another
    # As Pearson's r.
    least_correlation: float = 0.3  # less comes of a shared gain or of shared interference
    # In seconds.
    packet_gap_s: float = 0.1  # packets of one sender that are closer are one transmission


THRESHOLDS = Thresholds()
