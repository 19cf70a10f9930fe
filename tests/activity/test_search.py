import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from sslspec.activity.noise_statistics import NoiseStatistics
from sslspec.activity.profiles import bridged_by, mask_of, runs_of
from sslspec.activity.seeds import Seeds

quick = settings(max_examples=60, derandomize=True, deadline=None)
masks = st.lists(st.booleans(), min_size=40, max_size=40).map(np.array)


@quick
@given(masks)
def test_a_mask_is_that_of_its_runs(on):
    np.testing.assert_array_equal(mask_of(runs_of(on), len(on)), on)


@quick
@given(masks.filter(np.any), masks)
def test_only_pauses_that_are_wholly_covered_are_bridged(on, cover):
    pauses, count = ndimage.label(~on)
    inner = [pause for pause in range(1, count + 1) if pause not in (pauses[0], pauses[-1])]
    expected = on | np.isin(pauses, [pause for pause in inner if cover[pauses == pause].all()])
    np.testing.assert_array_equal(bridged_by(runs_of(on), runs_of(cover)), runs_of(expected))


@quick
@given(masks.filter(np.any), st.integers(0, 20), st.integers(1, 10))
def test_just_the_seeds_that_touch_an_area_are_dropped(on, left, width):
    ratio = np.ones((40, 30), np.float32)
    ratio[::7, ::9] = 500

    def boxes(seeds):
        found = []
        while seeds:
            found.append(seeds.pop())
            seeds.drop(np.array([[0, 0]]), 0, 0)
        return found

    every, rest = (Seeds(ratio, NoiseStatistics.of_hann_ffts(1)) for _ in range(2))
    rest.drop(runs_of(on), left, left + width)
    area = np.zeros(ratio.shape, bool)
    area[on, left : left + width] = True
    assert boxes(rest) == [box for box in boxes(every) if not area[box[0] : box[1], box[2] : box[3]].any()]
