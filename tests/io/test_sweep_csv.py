import contextlib
import datetime as dt
import gzip
import re
import struct
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec import InputError, load_recording
from sslspec.io import text
from sslspec.io.tiles import TileGrid

START = dt.datetime(2024, 3, 27, 23, 59, 35, tzinfo=dt.UTC)
HACKRF_ORDER = (0, 2, 1, 3)


def sweep(tool="rtl", rows=6, hops=4, bins=8, step=250e3, low=88e6, seconds=None):
    """A file's lines as `tool` writes them, and its waterfall."""
    power = np.random.default_rng(0).uniform(-90, -10, (rows, hops, bins)).round(2)
    lines = []
    for row, second in enumerate(np.arange(rows) * 10.0 if seconds is None else seconds):
        for place in range(hops):
            hop = place // 4 * 4 + HACKRF_ORDER[place % 4] if tool == "hackrf" else place
            time = START + dt.timedelta(seconds=second + (tool == "hackrf") * place / 100)
            stamp = time.strftime("%Y-%m-%d, %H:%M:%S" + (".%f" if tool == "hackrf" else ""))
            edges = [low + edge * bins * step for edge in (hop, hop + 1)]
            values = [f"{value:.2f}" for value in power[row, hop]]
            header = [*map(str, edges if tool == "soapy" else map(round, edges)), f"{step:.2f}", "20"]
            lines.append(", ".join([stamp, *header, *values, *values[-1:] * (tool == "rtl")]) + "\n")
    return lines, power.reshape(rows, -1).astype(np.float32)


def load(folder, content, **options):
    path = folder / "sweep.csv"
    path.write_bytes(content if isinstance(content, bytes) else "".join(content).encode())
    return load_recording(path, **options)


@pytest.mark.parametrize(
    ("tool", "bins", "step", "first_hz"),
    [("rtl", 8, 250e3, 88e6), ("soapy", 8, 250e3, 88e6), ("hackrf", 5, 1e6, 88.5e6), ("rtl", 1, 1e6, 88.5e6)],
)
def test_each_tool_gives_its_values_frequencies_and_times(tmp_path, caplog, tool, bins, step, first_hz):
    lines, power = sweep(tool, bins=bins, step=step)
    recording = load(tmp_path, lines)
    np.testing.assert_array_equal(recording.power_db, power)
    np.testing.assert_allclose(recording.frequencies_hz, first_hz + step * np.arange(4 * bins), atol=1, rtol=0)
    np.testing.assert_array_equal(recording.times, START.timestamp() + 10 * np.arange(6))  # through midnight
    assert recording.segments[0].hop_starts == tuple(range(0, 4 * bins, bins))
    assert not caplog.records


def test_cropped_rtl_power_keeps_its_extra_bin(tmp_path):
    # 16 bins of 1 kHz cropped by 30%: the header says 11, and bins 2 to 13 are written.
    values = ", ".join(f"{-bin}.00" for bin in [*range(2, 14), 13])
    lines = [f"2024-03-27, 10:00:00, {hz - 5500}, {hz + 5500}, 1000.00, 9, {values}\n" for hz in (10**6, 1_011_200)]
    recording = load(tmp_path, lines)
    np.testing.assert_array_equal(recording.frequencies_hz[:12], 10**6 + 1000 * (np.arange(2, 14) - 8))
    np.testing.assert_array_equal(recording.power_db[0, :11], -np.arange(2, 13))
    assert np.diff(recording.frequencies_hz).min() > 500


def test_a_step_printed_too_coarsely_does_not_hide_the_duplicate(tmp_path):
    lines, power = sweep(rows=2, hops=1, bins=8192, step=10_000 / 8192)
    recording = load(tmp_path, lines)
    np.testing.assert_array_equal(recording.power_db, power)
    assert recording.frequencies_hz[-1] == pytest.approx(88e6 + 10_000 * 8191 / 8192, abs=0.01)


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(0, 31), st.text("-+.019:/ a", min_size=5, max_size=7))))
def test_regular_lines_and_others_give_what_float_does(tmp_path_factory, changes):
    lines, power = sweep("soapy", hops=1, bins=32)
    fields = [line.rstrip().split(", ") for line in lines]
    for row, column, spelling in [*changes, (3, 0, "-1:.00"), (1, 0, "-09.99"), (2, 3, "100.25")]:
        fields[row][6 + column] = spelling = spelling.strip() or "0"
        power[row, column] = np.nan
        with contextlib.suppress(ValueError):
            power[row, column] = float(spelling)
    recording = load(tmp_path_factory.getbasetemp(), [", ".join(line) + "\n" for line in fields])
    np.testing.assert_array_equal(recording.power_db, power)


def german(content):
    content = content.replace(", ", ";").replace(".", ",")
    return re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", content)


@pytest.mark.parametrize("tool", ["rtl", "hackrf"])
@pytest.mark.parametrize(
    "change",
    [
        lambda content: content.rstrip(),
        lambda content: content.replace("\n", ",\n"),
        lambda content: content.replace("\n", ", \n\n"),
        lambda content: content.replace("\n", " \n"),
        lambda content: content.replace(", ", " , "),
        lambda content: content.replace("\n", "\r"),
        lambda content: "\ufeff" + content.replace("\n", "\r\n"),
        lambda content: "Roof, March\n\ndate, time, Hz low, Hz high, Hz step, samples, dB\n" + content,
        lambda content: gzip.compress(content.encode()),
        lambda content: content.replace(", ", "\t"),
        lambda content: re.sub(r"(\d{4})-0?(\d+)-(\d\d)", r"\2/\3/\1", content.replace(", ", ",")),
        german,
        lambda content: content.replace(" -", " \N{MINUS SIGN}"),
        lambda content: content.replace("\n", ", roof\n"),
        lambda content: re.sub(r"[^;\n]+", r'"\g<0>"', german(content)).replace(";", ","),
        lambda content: re.sub(r";(\d+)(\d{3})(\d{3})(?=;)", r";\1.\2.\3", german(content)),
    ],
)
def test_spellings_give_the_clean_result(tmp_path, caplog, tool, change):
    lines, power = sweep(tool)
    clean, changed = load(tmp_path, lines), load(tmp_path, change("".join(lines)))
    np.testing.assert_array_equal(changed.power_db, power)
    np.testing.assert_array_equal(changed.frequencies_hz, clean.frequencies_hz)
    np.testing.assert_array_equal(changed.times, clean.times)
    assert not caplog.records


@pytest.mark.parametrize("tool", ["rtl", "soapy"])
@pytest.mark.parametrize("spelling", ["nan", "-nan", "-inf", "inf", "-1.#J", "-1.#INF", "-nan(ind)"])
def test_what_is_not_finite_is_missing(tmp_path, tool, spelling):
    lines, power = sweep(tool)
    for column in 0, 7:
        lines[0] = lines[0].replace(f"{power[0, column]:.2f}", spelling)
        power[0, column] = np.nan
    np.testing.assert_array_equal(load(tmp_path, lines).power_db, power)


@given(st.sampled_from(["rtl", "hackrf"]), st.sets(st.integers(0, 47), max_size=3), st.integers(100, 3000))
def test_lost_hops_shift_nothing_wherever_blocks_end(tmp_path_factory, tool, lost, block_bytes):
    lines, power = sweep(tool, hops=8)
    for line in lost:
        hop = line % 8 // 4 * 4 + HACKRF_ORDER[line % 4] if tool == "hackrf" else line % 8
        power[line // 8, 8 * hop : 8 * hop + 8] = np.nan
    with mock.patch.object(text, "_BLOCK_BYTES", block_bytes):
        recording = load(tmp_path_factory.getbasetemp(), [line for i, line in enumerate(lines) if i not in lost])
    np.testing.assert_array_equal(recording.power_db, power)
    np.testing.assert_array_equal(recording.power_db[2:5], power[2:5])


@pytest.mark.parametrize("tool", ["rtl", "soapy"])
def test_a_file_cut_anywhere_has_only_right_or_missing_values(tmp_path, caplog, tool):
    lines, power = sweep(tool, rows=2, hops=2, bins=26)
    for size in [*range(1, 80), *range(len(lines[-1]) - 25, len(lines[-1]) - 1)]:
        caplog.clear()
        found = np.asarray(load(tmp_path, [*lines[:-1], lines[-1][:size]]).power_db)
        np.testing.assert_array_equal(found.ravel()[:78], power.ravel()[:78])
        assert ((found == power) | np.isnan(found)).all()
        assert len(caplog.records) == 1 or not np.isnan(found).any()


def test_a_restart_after_a_cut_line_loses_only_those_hops(tmp_path, caplog):
    lines, power = sweep()
    lines[7] = lines[7][:70]
    power[1, 24:] = power[2, :8] = np.nan
    np.testing.assert_array_equal(load(tmp_path, lines).power_db, power)
    assert "16 value(s) are missing" in caplog.text


def ranges(order):
    """hackrf_sweep's lines for ranges of 20 MHz that start at these MHz. Sweep `n` is at -10 - n dB throughout."""
    return [
        f"2024-01-01, 12:00:0{row}.0, {(first + hop) * 10**6}, {(first + hop + 5) * 10**6}, 1000000.00, 20"
        + f", {-10 - row}.00" * 5
        + "\n"
        for row in range(5)
        for first in order
        for hop in (0, 10, 5, 15)
    ]


@given(
    st.permutations([100, 900, 2400, 5000]), st.integers(2, 4), st.sets(st.integers(0, 39), max_size=2), st.booleans()
)
def test_ranges_may_come_in_any_order(tmp_path_factory, order, count, lost, small_blocks):
    lines = [line for number, line in enumerate(ranges(order[:count])) if number not in lost]
    with mock.patch.object(text, "_BLOCK_BYTES", 300 if small_blocks else 1 << 20):
        power = load(tmp_path_factory.getbasetemp(), lines).power_db[:]
    assert (power.shape, np.isnan(power).sum()) == ((5, 20 * count), 5 * len(lost))
    assert (np.isnan(power) | (power == -10.0 - np.arange(5)[:, None])).all()


@pytest.mark.parametrize(
    ("order", "cut"), [((120, 100), 0), ((140, 120, 100), 0), ((100, 120), 4), ((100, 120, 900), 5)]
)
def test_adjacent_ranges_are_told_from_a_file_without_its_head(tmp_path, order, cut):
    power = load(tmp_path, ranges(order)[cut:]).power_db[:]
    assert np.isnan(power).sum() == np.isnan(power[0]).sum() == 5 * cut
    assert (np.isnan(power) | (power == -10.0 - np.arange(5)[:, None])).all()


@pytest.mark.parametrize(
    ("name", "order"), [("a.bin", (2400, 100)), ("a.cf32", (120, 100)), ("a.csv", (140, 120, 100)), ("a", (100, 120))]
)
def test_hackrf_sweeps_binary_output_equals_its_text(tmp_path, caplog, name, order):
    lines = ranges(order)
    fields = [line.split(",")[2:] for line in lines]
    records = b"".join(struct.pack("<IQQ5f", 36, int(f[0]), int(f[1]), *map(float, f[4:])) for f in fields)
    (tmp_path / name).write_bytes(records)
    binary, written = load_recording(tmp_path / name), load(tmp_path, lines)
    np.testing.assert_array_equal(binary.power_db, written.power_db)
    np.testing.assert_array_equal(binary.frequencies_hz, written.frequencies_hz)
    assert binary.times is None and not caplog.records
    (tmp_path / name).write_bytes(records[:-7])
    assert np.isnan(load_recording(tmp_path / name).power_db).sum() == 5 and "cut" in caplog.text


def test_no_tile_spans_a_pause(tmp_path):
    lines, power = sweep(seconds=[0, 10, 20, 9000, 9010, 9020])
    recording = load(tmp_path, lines, timezone="UTC+2")
    grid = TileGrid(recording)
    assert (grid.row_start.tolist(), grid.row_stop.tolist()) == ([0, 3], [3, 6])
    assert (grid.time_stop - START.timestamp() + 7200).tolist() == [30, 9030]
    np.testing.assert_array_equal(recording.power_db, power)


def test_a_second_run_with_other_settings_gets_its_own_axis(tmp_path):
    (first, power), (second, other) = sweep(), sweep(hops=2, step=1e3, low=433e6, seconds=range(60, 66))
    recording = load(tmp_path, first + second)
    assert [segment.frequencies_hz[0] for segment in recording.segments] == [88e6, 433e6]
    np.testing.assert_array_equal(recording.power_db[:6], power)
    np.testing.assert_array_equal(recording.power_db[6:, :16], other)
    assert recording.frequencies_hz.shape == (12, 32)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("2024-03-27, 10:00:00, 880", "too few whole lines"),
        ("01/04/2020;10:00:00;100;102;1;9;-1;-2\n", "day or the month first"),
        ("2024-03-27, 10:00:00, 100, 200, 1.00, 9, -1, -2\n", "2 values where .* imply 100"),
        ("2024-03-27;55:05,9;100;102;1;9;-1;-2\n", "not a time of day"),
        ("2024-03-27, 10:00:00, 0, 6000000000, 1.00, 9, -1, -2\n", "bins a row, which is the limit"),
        ("2024-03-27, 10:00:00, 100, 102, 1.00, 9, nan, nan\n", "no power value"),
        ("2024-03-27, 10:00:00, 100, 103, 1.00, 9, (1.5), (2.5), 1\n", "is not a power in dB"),
        ("1,0.5,0.2\n2,0.1,0.3\n", "is no sweep"),
        ("2024-03-27, 10:00:00, 100, 102, 1.00, 9, -1, -2\n".encode("utf-16"), "UTF-16"),
        (gzip.compress("".join(sweep()[0]).encode())[:-20], "cut off"),
    ],
)
def test_what_cannot_be_read_names_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"sweep.csv.*{cause}"):
        load(tmp_path, content)


def test_a_line_of_too_many_fields_is_refused_before_they_are_parsed(tmp_path):
    with pytest.raises(InputError, match="values, which is the limit"):
        load(tmp_path, [*sweep()[0], "," * 9_000_000 + "\n"])


@given(st.lists(st.tuples(st.integers(0, 600), st.integers(0, 30), st.text(',;"\n\0e-.9 :', max_size=5)), max_size=4))
def test_damage_gives_a_waterfall_or_a_message(tmp_path_factory, edits):
    content = "".join(sweep(rows=3, hops=2)[0])
    for at, length, replacement in edits:
        content = content[:at] + replacement + content[at + length :]
    with contextlib.suppress(InputError):
        recording = load(tmp_path_factory.getbasetemp(), content)
        assert not np.isinf(recording.power_db).any()
        assert all((np.diff(segment.frequencies_hz) > 0).all() for segment in recording.segments)


@pytest.mark.parametrize(
    ("name", "shape", "missing"),
    [
        ("fm_band_2h.csv.gz", (720, 2460), 0),
        ("hackrf_one_sweep.csv", (1, 6000), 0),
        ("no_final_newline.csv", (90, 120), 0),
        ("one_bin_per_hop.csv.gz", (1, 1000), 0),
        ("one_station.csv", (299, 128), 0),
        ("with_nan.csv.gz", (6, 11456), 141),
    ],
)
def test_reference_sweeps(shared_data, name, shape, missing):
    recording = load_recording(shared_data / "sweeps" / name)
    assert (recording.power_db.shape, np.isnan(recording.power_db).sum()) == (shape, missing)
    assert (np.diff(recording.frequencies_hz) > recording.segments[0].bin_width_hz / 2).all()


def test_the_strongest_reference_station_is_on_the_fm_raster(shared_data):
    recording = load_recording(shared_data / "sweeps" / "fm_band_2h.csv.gz")
    peak_hz = recording.frequencies_hz[np.mean(recording.power_db, 0).argmax()]
    assert abs(peak_hz - round(peak_hz, -5)) < recording.segments[0].bin_width_hz
