import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sslspec.io.power import Power


@settings(max_examples=40)
@given(st.sampled_from([-700, -151, -90, 0, 149, 400]), st.sets(st.integers(1, 23)), st.sampled_from([0, 0.3, 1]))
def test_means_at_any_level_are_those_of_float64(level_db, cuts, missing):
    rng = np.random.default_rng(0)
    power_db = rng.normal(level_db, 5, (24, 5)).astype(np.float32)
    power_db[rng.random(power_db.shape) < missing] = np.nan
    starts = np.array([0, *sorted(cuts)])
    parts = np.split(np.ma.masked_invalid(10 ** (power_db.astype(float) / 10)), starts[1:])
    expected = [10 * np.log10(part.mean(0).filled(np.nan)) for part in parts]
    np.testing.assert_allclose(Power.of(power_db).means(starts)[0].db, expected, atol=1e-3)


def test_an_infinite_level_is_missing_and_a_wild_one_spoils_no_other():
    power = Power.of(np.array([[-np.inf, -80], [-90, -90], [-90, -90], [9.97e36, -70]], np.float32))
    assert np.isnan(power.values[0, 0]) and np.isfinite(power.values[1:]).all()
    assert power.over(-300)[:, 1] == pytest.approx([1e22, 1e21, 1e21, 1e23], rel=1e-4)
