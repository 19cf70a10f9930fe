import datetime as dt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec.errors import InputError
from sslspec.io.clock import parse_stamps, seconds_of_day, time_texts, time_zone, utc_offsets

MOMENT = dt.datetime(2024, 3, 27, 20, 15, 40, tzinfo=dt.UTC).timestamp()


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-03-27T20:15:40Z",
        "2024-03-27T22:15:40.000000000+02:00",
        "2024/03/27 20:15:40",
        "27.03.2024 20:15:40,0",
        "27/03/24 20:15:40",
        "3/27/2024 8:15:40 PM",
        "27-Mar-24 20:15:40",
        "March 27, 2024 20:15:40",
        "45378 20:15:40",
    ],
)
def test_spellings_of_one_moment(stamp):
    assert parse_stamps([stamp], dt.UTC) == [MOMENT]


def test_day_or_month_first_is_settled_by_the_file_or_refused():
    assert np.diff(parse_stamps(["01/04/2020 23:59:59", "02/04/2020 00:00:00"], dt.UTC)) == [1]
    with pytest.raises(ValueError, match="day or the month first"):
        parse_stamps(["01/04/2020 23:59:59"], dt.UTC)
    with pytest.raises(ValueError, match="not a date"):
        parse_stamps(["April 2020 23:59:59"], dt.UTC)


def test_time_runs_on_through_both_changes_of_the_clock():
    zone = time_zone("Europe/Ljubljana")
    autumn = [f"2024-10-27 {time}" for time in ("01:40", "02:10", "02:40", "02:10", "02:40", "03:10")]
    assert set(np.diff(parse_stamps(autumn, zone))) == {1800}
    spring = parse_stamps(["2024-03-31 01:45", "2024-03-31 03:15"], zone)
    assert np.diff(spring) == [1800]
    assert utc_offsets(spring, "Europe/Ljubljana").tolist() == [3600, 7200]


@pytest.mark.parametrize("text", ["15:40.0", "15:40,0", "201540", "25:00:00", "20:15:4", "20:15:40+02:00", "noon"])
def test_what_is_no_time_of_day_is_not_guessed_at(text):
    with pytest.raises(ValueError, match="not a time of day"):
        seconds_of_day(text)


def test_zones():
    assert time_zone("UTC+2").utcoffset(None) == dt.timedelta(hours=2)
    assert time_zone("-03:30").utcoffset(None) == -dt.timedelta(hours=3.5)
    with pytest.raises(InputError, match="no time zone"):
        time_zone("Europe/Atlantis")


@given(st.floats(2e8, 4e9), st.sampled_from(["UTC", "UTC-7", "Asia/Kolkata", "Europe/Berlin"]))
def test_written_times_read_back(seconds, timezone):
    texts = time_texts(np.array([seconds, 1.5, np.nan]), np.array([True, False, True]), timezone)
    assert texts[1:].tolist() == ["1.5", None]
    assert parse_stamps([texts[0]], dt.UTC)[0] == pytest.approx(seconds, abs=2e-6)
