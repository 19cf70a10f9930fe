"""The TFDS dataset `sslspec_tiles`: a recording's tiles, each with its place in time and frequency."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sslspec import activity
from sslspec.activity.noise_gate import above_floor_db
from sslspec.activity.scan import scan
from sslspec.data_builders.builder import ColumnBuilder, Columns, Content
from sslspec.data_builders.cache import built_examples
from sslspec.io.codes import decode, encode_tiles
from sslspec.io.examples import Examples, ExampleView
from sslspec.io.fingerprint import fingerprint
from sslspec.io.recording import Recording
from sslspec.io.recordings import load_recording
from sslspec.io.tiles import TILE, TileGrid

_PLACE = ("segment", "row_start", "bin_start", "time_start", "freq_low_hz")


class SslspecTiles(ColumnBuilder):
    """Tiles of 128 rows by 128 bins, at a byte a pixel: dB = codes * step + low, and the code 255 is a missing value.

    Args:
        path: What `sslspec.load_recording` reads, with `read_options`. Empty: a simulated 868 MHz band.
        subtract_floor: Whether levels count from the noise floor.
    """

    def __init__(
        self,
        *,
        path: str = "",
        read_options: Mapping[str, Any] | None = None,
        subtract_floor: bool = False,
        content: Content | None = None,
        **tfds_options: Any,
    ) -> None:
        content = content or _content(TileGrid(_recording(path, read_options or {})), None, subtract_floor)
        super().__init__(content, **tfds_options)


def tile_examples(grid: TileGrid, tiles: np.ndarray | None = None, *, subtract_floor: bool = False) -> Examples:
    """The grid's tiles, or those with the rising indices `tiles`. `x` is power in dB (H, W), NaN where missing."""
    stored = built_examples(SslspecTiles, _content(grid, tiles, subtract_floor))
    return ExampleView(stored, transform=lambda batch: {"x": decode(batch)}, on_device=True)


def _recording(path: str, read_options: Mapping[str, Any]) -> Recording:
    from sslspec.simulate.waterfall import simulate_waterfall

    return load_recording(path, **read_options) if path else simulate_waterfall()[0]


def _content(grid: TileGrid, tiles: np.ndarray | None, subtract_floor: bool) -> Content:
    chosen = np.arange(len(grid)) if tiles is None else np.asarray(tiles)

    def batches() -> Iterator[dict[str, np.ndarray]]:
        within = {
            band: chosen[slice(*np.searchsorted(chosen, [band.tiles.start, band.tiles.stop]))] for band in grid.bands()
        }
        bands = [band for band, inside in within.items() if len(inside)]
        images = (
            map(above_floor_db, scan(bands)) if subtract_floor else (b.segment.read(b.start, b.stop) for b in bands)
        )
        for band, image in zip(bands, images, strict=True):
            inside = within[band]
            places = {name: getattr(grid, name)[inside] for name in _PLACE}
            yield encode_tiles(band.cut(image)[inside - band.tiles.start]) | places

    columns: Columns = {
        "codes": ((TILE, TILE), np.uint8),
        "low": ((1, 1), np.float32),
        "step": ((1, 1), np.float32),
        **{name: ((), getattr(grid, name).dtype) for name in _PLACE},
    }
    # Another estimate of the floor gives other tiles.
    floor_code = sorted(Path(activity.__file__).parent.glob("*.py")) if subtract_floor else []
    return Content(
        fingerprint([grid.recording.fingerprint, chosen.tolist()], floor_code), len(chosen), columns, batches
    )
