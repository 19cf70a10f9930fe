"""The transmissions that `explore` learns from: a bounded, seeded sample of a recording of any length."""

import dataclasses
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sslspec import activity
from sslspec.activity.scan import scan
from sslspec.activity.signatures import PARTS, SignatureReader
from sslspec.data_builders.cache import cached_examples
from sslspec.io.examples import ArrayExamples
from sslspec.io.fingerprint import fingerprint
from sslspec.io.tiles import Band, TileGrid

_logger = logging.getLogger(__name__)


def transmission_examples(
    grid: TileGrid, reader: SignatureReader, *, max_tiles: int, max_transmissions: int, seed: int
) -> ArrayExamples:
    """Signatures `x` (N, S) and their `parts` (N, PARTS, S)."""
    bands = _sampled_bands(grid, max_tiles, seed)
    scanned_tiles = sum(band.tiles.stop - band.tiles.start for band in bands)
    if scanned_tiles < len(grid):
        _logger.info("Learning from a sample of %d of the %d tiles (data.max_tiles).", scanned_tiles, len(grid))
    # Only the scan tells how many transmissions there are. Empty rows fill the rest, so that a cached set needs none.
    count = min(scanned_tiles, max_transmissions)
    settings = [grid.recording.fingerprint, dataclasses.asdict(reader), max_tiles, seed]
    stored = cached_examples(
        "transmissions",
        fingerprint(settings, sorted(Path(activity.__file__).parent.glob("*.py"))),
        count,
        {"parts": ((PARTS, reader.size), np.float32)},
        _draw(bands, reader, count, seed),
    ).take(np.arange(count))["parts"]
    parts = stored[stored.any((1, 2))]
    return ArrayExamples(x=parts.sum(1), parts=parts)


def _sampled_bands(grid: TileGrid, max_tiles: int, seed: int) -> list[Band]:
    bands = list(grid.bands())
    order = np.random.default_rng(seed).permutation(len(bands))
    sizes = np.array([band.tiles.stop - band.tiles.start for band in bands])[order]
    return [bands[index] for index in np.sort(order[np.cumsum(sizes) - sizes < max_tiles])]


def _draw(bands: list[Band], reader: SignatureReader, count: int, seed: int) -> Iterator[dict[str, np.ndarray]]:
    """Reservoir sampling: every transmission has the same chance of one of the `count` places."""
    rng, seen = np.random.default_rng(seed), 0
    parts = np.zeros((count, PARTS, reader.size), np.float32)
    for scanned in scan(bands):
        for signature in reader.read(scanned).parts:
            place = seen if seen < count else rng.integers(seen + 1)
            if place < count:
                parts[place] = signature
            seen += 1
    yield {"parts": parts}
