import base64
import zlib

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness

from sslspec.io.power import Power
from sslspec.report.embedding_map import embedding_map
from sslspec.report.packing import pack_image
from sslspec.results.overview import Waterfall
from sslspec.results.panes import arrange
from tests.report.toy_run import noise, segment


@pytest.mark.parametrize("max_bytes", [10**6, 60_000])
@pytest.mark.parametrize("smooth", [False, True])
def test_an_image_fits_its_budget_and_is_right_to_half_a_step(max_bytes, smooth):
    image = np.cumsum(noise(400, 500) + 100, 1) if smooth else noise(400, 500)
    image[5, :9] = np.nan
    packed = pack_image(image, max_bytes)
    levels = np.frombuffer(zlib.decompress(base64.b64decode(packed["levels"]["deflated"])), np.uint8)
    levels = np.cumsum(levels, dtype=np.uint8) if packed["differences"] else levels
    shown = np.where(levels, packed["low"] + (levels - 1.0) * packed["step"], np.nan)
    assert len(packed["levels"]["deflated"]) <= max_bytes
    assert packed["differences"] == smooth
    np.testing.assert_allclose(shown, np.maximum(image.ravel(), packed["low"]), atol=0.501 * packed["step"])


@pytest.mark.parametrize("holes", [False, True])
def test_a_large_waterfall_is_reduced_by_averaging_power(holes):
    power = 5 * noise(301, 203) + 400
    power[:20, :30] = np.nan if holes else -60
    waterfall = Waterfall([segment(power)], max_pixels=4000)
    for band in power[:128], power[128:]:
        waterfall.add(waterfall.shrunk(Power.of(band)))
    down, across = waterfall.row_step, waterfall.bin_step
    linear = np.ma.masked_invalid(10 ** (power.astype(float) / 10))
    blocks = [linear[i : i + down, j : j + across] for i in range(0, 301, down) for j in range(0, 203, across)]
    expected = [10 * np.log10(block.mean()) if block.count() else np.nan for block in blocks]
    assert len(expected) <= 4000
    np.testing.assert_allclose(waterfall.power_db, expected, atol=1e-3)


def test_segments_share_a_pane_only_if_their_frequencies_are_near():
    segments = [segment(noise(1, 250), low_hz=low) for low in (868e6, 433.8e6, 434.1e6, 868e6)]
    assert [(pane.low, pane.high, pane.segments) for pane in arrange(segments)] == [
        (433.8e6, 434.35e6, (1, 2)),
        (868e6, 868.25e6, (0, 3)),
    ]


def test_the_map_keeps_neighbours_better_than_principal_components():
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(600, 20)) + 8 * np.eye(20)[rng.integers(20, size=600)]).astype(np.float32)
    places = embedding_map(points, seed=0)
    assert trustworthiness(points, places) > max(0.95, trustworthiness(points, PCA(2).fit_transform(points)))
    np.testing.assert_array_equal(places, embedding_map(points, seed=0))
