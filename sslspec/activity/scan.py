"""Stream a recording band by band, with its noise floor taken off and its transmissions marked."""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import ndimage

from sslspec.io.tiles import Band


@dataclasses.dataclass(frozen=True, eq=False)
class ScannedBand:
    """Images have the band's shape (rows, bins); `band.cut` makes tiles of them."""

    band: Band
    power_db: np.ndarray  # as read, NaN where missing
    excess_db: np.ndarray  # above the noise floor, 0 where missing
    active: np.ndarray  # bool: part of a transmission
    noise_spread_db: float  # of one pixel of noise in `excess_db`
    occupied: np.ndarray  # bool (tiles,)


def scan(bands: Iterable[Band]) -> Iterator[ScannedBand]:
    """Scan any bands of a grid. A band's result does not depend on which others are scanned."""
    for band in bands:
        power = band.segment.read(band.start, band.stop)
        excess = np.nan_to_num(power - np.nanmedian(power))
        spread = 1.48 * float(np.median(np.abs(excess)))
        active = ndimage.uniform_filter(excess, 3) > 2 * spread
        yield ScannedBand(band, power, excess, active, spread, band.cut(active, False).any((1, 2)))
