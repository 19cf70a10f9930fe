"""What every event must pass at least. The spread that was measured in training only ever raises these."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Limits:
    # In looks: sweeps, or fifths of a second.
    spans: tuple[int, ...] = (1, 4, 16, 64)  # over which a spectrum is averaged, so that fainter signals show later
    stay: int = 3  # for which an emitter must be louder
    long_stay: int = 8  # silent, and the floor changed: dropouts and bursts of noise pass
    fade: int = 20  # weaker, or silent if it is faint: even fixed paths have deep fades
    settled: int = 40  # back within its spread, before the same change is told again
    # In dB. The first two have a value for each span.
    narrow_db: tuple[float, ...] = (3.0, 1.5, 1.0, 0.8)  # over the bins beside it; real spurs varied by half as much
    wide_db: tuple[float, ...] = (8.0, 4.0, 3.0, 2.5)  # over the floor, which swells by less
    level_db: float = 5.0  # a change of an emitter's level; the paths to fixed stations fade by less
    floor_db: float = 3.0
    contrast_db: float = 3.0  # over its flanks, from which a channel is in use
    foreign_db: float = 2.0  # added where the receiver is tuned otherwise, which moves its filter's ripple
    clear_snr_db: float = 10.0  # one such transmission is no stray box
    faint_snr_db: float = 3.0  # no number of fainter ones is evidence
    ghost_db: float = 20.0  # images and splatter lie this far below the signal that makes them
    # Others.
    sigmas: float = 6.0  # noise passes this once in a billion values
    ppm: float = 5.0  # by which a receiver may be off
    false_gone_a_day: float = 0.01  # for each emitter, if it transmits at random


LIMITS = Limits()
