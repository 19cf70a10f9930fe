import jax
import numpy as np
import pytest

from sslspec.ops import views

# The second channel is the first times -2, which holds after any view that moves the channels together.
RAMPS = np.tile(np.arange(1, 51, dtype=np.float32) * [[1], [-2]], (16, 1, 1)).astype(np.float32)


def view_of(view, x=RAMPS):
    seen = np.asarray(jax.jit(view)(jax.random.key(0), x))
    np.testing.assert_allclose(seen[:, 1], -2 * seen[:, 0], atol=1e-4)
    assert len(np.unique(seen, axis=0)) > len(x) // 2, "the rows share one draw"
    return seen[:, 0]


def test_permute_keeps_every_sample_in_at_most_five_pieces():
    seen = view_of(views.permute)
    np.testing.assert_array_equal(np.sort(seen), RAMPS[:, 0])
    assert (np.diff(seen) != 1).sum(axis=1).max() == 4


@pytest.mark.parametrize("warp", [views.time_warp, views.window_warp])
def test_a_warp_plays_the_whole_signal_forwards(warp):
    seen = view_of(warp)
    np.testing.assert_allclose(seen[:, [0, -1]], RAMPS[:, 0, [0, -1]], atol=1e-3)
    assert np.all(np.diff(seen) > 0)


def test_window_slice_stretches_half_or_more_evenly():
    speeds = np.diff(view_of(views.window_slice))
    assert 0.5 <= speeds.min() < speeds.max() <= 1
    assert np.ptp(speeds, axis=1).max() < 1e-3


@pytest.mark.parametrize(("view", "kept"), [(views.cutout, 45), (views.subsequence, 25)])
def test_windows_zero_their_share(view, kept):
    seen = view_of(view)
    assert np.all((seen == 0) | (seen == RAMPS[:, 0]))
    np.testing.assert_allclose(np.count_nonzero(seen, axis=1), kept, atol=1)


def test_frequency_mix_takes_whole_frequencies_from_the_row_before():
    x = (np.random.default_rng(0).normal(size=(16, 1, 51)) * [[1], [-2]]).astype(np.float32)
    seen, own = np.fft.rfft(view_of(views.frequency_mix, x)), np.fft.rfft(x[:, 0])
    taken = np.isclose(seen, np.roll(own, 1, axis=0), atol=1e-3)
    assert np.all(taken | np.isclose(seen, own, atol=1e-3))
    assert taken.mean() == pytest.approx(0.2, abs=0.06)
