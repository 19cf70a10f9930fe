import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec.errors import InputError
from sslspec.simulate.waterfall import EMITTERS, Emitter, noise_floor_db, simulate_waterfall


def power_of(*args, **kwargs):
    recording, boxes = simulate_waterfall(*args, **kwargs)
    return recording.segments[0].read(0, recording.segments[0].rows), boxes


@given(st.integers(0, 299), st.integers(1, 200))
def test_any_slice_is_that_of_the_whole(start, length):
    whole, _ = power_of(500)
    np.testing.assert_array_equal(
        simulate_waterfall(500)[0].segments[0].read(start, start + length), whole[start:][:length]
    )


def test_boxes_hold_exactly_what_the_emitters_add():
    power, boxes = power_of(2000, seed=3)
    noise, none = power_of(2000, seed=3, emitters=())
    inside = np.zeros(power.shape, bool)
    for top, bottom, left, right in zip(boxes.row_start, boxes.row_stop, boxes.bin_start, boxes.bin_stop, strict=True):
        inside[top:bottom, left:right] = True
    np.testing.assert_array_equal(power > noise, inside)
    assert (set(boxes.kind), len(none)) == ({emitter.kind for emitter in EMITTERS}, 0)
    assert np.abs(np.delete((noise - noise_floor_db(np.arange(2000))).mean(axis=0), 512)).max() < 0.1


def test_the_level_is_the_stated_one():
    power, _ = power_of(1000, emitters=[Emitter("carrier", (300, 300), 20, (20, 20))])
    assert (power - noise_floor_db(np.arange(1000)))[:, 290:310].mean() == pytest.approx(20, abs=0.1)


def test_leaving_an_emitter_out_changes_only_its_own_boxes():
    (whole, boxes), (fewer, _) = power_of(1000), power_of(1000, emitters=EMITTERS[:-1])
    assert set(np.nonzero(whole != fewer)[1]) == set(range(boxes.bin_start[-1], boxes.bin_stop[-1]))


def test_the_fingerprint_follows_every_argument():
    arguments = [(500, 0), (500, 0), (501, 0), (500, 1), (500, 0, EMITTERS[1:])]
    assert len({simulate_waterfall(*each)[0].fingerprint for each in arguments}) == 4


def test_fifteen_days_are_lazy():
    segment = simulate_waterfall(6_782_464)[0].segments[0]
    assert segment.read(6_782_400, 6_782_464).shape == (64, 1024)
    assert np.diff(segment.times(np.array([0, 5]))) == pytest.approx(1)


@pytest.mark.parametrize(
    "arguments", [(0,), (10**9,), (100, -1), (100, 0, [Emitter("a", (9, 9), 2, (5, 5), (9, 9), 4)])]
)
def test_impossible_requests_are_refused(arguments):
    with pytest.raises(InputError):
        simulate_waterfall(*arguments)
