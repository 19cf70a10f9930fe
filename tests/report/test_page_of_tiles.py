import re

import numpy as np
import pytest

from sslspec.runs.clustering import outputs
from tests.report import toy_run
from tests.report.driving import choose, colour_at, column, drag, name_it, point, settle, tip_at
from tests.report.toy_run import CLUSTERS, catalogue_of, noise, recording, segment, write_run

MARKUP = '<b>x</b></script><img src=x onerror="throw 1">'


@pytest.fixture(scope="module")
def catalogue():
    return catalogue_of(toy_run.band(), CLUSTERS, 3)


@pytest.fixture
def run(tmp_path, catalogue):
    write_run(tmp_path, catalogue, title=MARKUP)
    (tmp_path / "names.csv").write_text("cluster,name,occupied\n0,quiet,0\n1,beacon,1\n2,meter,1\n")
    outputs.redraw(tmp_path)
    return tmp_path


def shares(page):
    return dict(zip(column(page, "name"), column(page, "share"), strict=True))


def test_first_screen_shows_each_signal_at_its_frequency_time_and_power(run, open_page):
    page = open_page(run / "report.html")
    assert shares(page) == {"unknown": "8.3%", "beacon": "33.3%", "meter": "16.7%", "quiet": "41.7%"}
    assert "12, 58.3% occupied" in page.inner_text("#facts")
    assert {"Frequency (MHz)", "868.20", "14:05"} <= set(page.locator("#waterfall text").all_text_contents())
    assert "868.042" in page.locator("#labels span").all_text_contents()
    name, place, time = tip_at(page, 310 / 380, 45.5 / 500)
    frequency, power = map(float, re.findall(r"-?[\d.]+", place))
    assert (name, frequency, power) == ("meter", pytest.approx(868.310, abs=0.001), pytest.approx(-80, abs=0.2))
    assert re.fullmatch(r"2024-06-01 14:00:4[4-7]", time)
    page.click("#clusters summary")
    page.wait_for_selector(".card")
    assert page.locator(".card").count() == 4
    assert page.locator(".card .examples canvas").count() == 12


def test_choosing_zooming_and_panning(run, open_page):
    page = open_page(run / "report.html")
    carrier, burst = (42 / 380, 0.5), (310 / 380, 45 / 500)
    assert np.ptp(colour_at(page, *carrier)) > 80
    choose(page, "meter")
    assert np.ptp(colour_at(page, *carrier)) < 30
    assert np.ptp(colour_at(page, *burst)) > 80

    page.mouse.click(*point(page, *burst))
    assert page.inner_text("#box-title") == "Tile 1 of 2 · meter"
    assert "rows 0 to 128, bins 256 to 380" in page.inner_text("#box-facts")
    page.keyboard.press("Escape")
    settle(page)

    def frequency_at(x):
        settle(page)
        return float(tip_at(page, x, 0.5)[1].split()[0])

    page.keyboard.down("Shift")
    drag(page, (0.25, 0.25), (0.75, 0.75))
    page.keyboard.up("Shift")
    assert frequency_at(0.002) == pytest.approx(868.095, abs=0.002)
    drag(page, (0.25, 0.5), (0.5, 0.5))
    assert frequency_at(0.002) == pytest.approx(868.0475, abs=0.002)
    page.click("#zoom-reset")
    assert frequency_at(0.002) == pytest.approx(868.0, abs=0.002)
    page.mouse.move(*point(page, 0.5, 1.02))
    page.mouse.wheel(0, -173)  # over the frequency axis: half its span
    assert frequency_at(0.002) == pytest.approx(868.095, abs=0.002)


def test_names_edited_in_the_page_merge_stay_text_and_come_back_through_the_file(run, open_page):
    page = open_page(run / "report.html")
    for old, name in ("quiet", '=1+1, "é"'), ("beacon", MARKUP), ("meter", MARKUP):
        name_it(page, old, name)
    edited = {"unknown": "8.3%", MARKUP: "50.0%", '=1+1, "é"': "41.7%"}
    assert shares(page) == edited
    with page.expect_download() as download:
        page.click("#downloads button")
    download.value.save_as(run / "names.csv")
    assert "'=1+1" in (run / "names.csv").read_text("utf-8")

    outputs.redraw(run)
    page = open_page(run / "report.html")
    assert shares(page) == edited
    assert page.inner_text("h1") == MARKUP
    assert page.locator("b, img").count() == 0


def test_a_cluster_that_is_named_as_the_idle_one_is_dismissed_and_does_not_lift_it(run, open_page):
    page = open_page(run / "report.html")
    name_it(page, "beacon", "quiet")
    assert list(shares(page)) == ["meter", "unknown", "quiet", "beacon"]
    assert "12, 25.0% occupied" in page.inner_text("#facts")
    assert "868.042" not in page.locator("#labels span").all_text_contents()


def test_distant_frequencies_get_panes_and_days_are_folded(tmp_path, open_page):
    first, second = noise(256, 128), noise(128, 128)
    second[:, 60:64] = -70
    segments = segment(first, "a.csv", row_seconds=600), segment(second, "b.cu8", low_hz=433e6, start=0)
    write_run(tmp_path, catalogue_of(recording(*segments), [0, 0, 1], 2))
    page = open_page(tmp_path / "report.html")
    assert page.locator("#pane option").count() == 2
    assert tip_at(page, 0.5, 0.5)[1].startswith("868.06")
    page.locator("#timetable").scroll_into_view_if_needed()
    page.wait_for_selector("#timetable text:text-is('Time of day (UTC)')")
    choose(page, "433.0")
    assert tip_at(page, 0.5, 0.5)[1].startswith("433.06")
    assert "Time (s)" in page.locator("#waterfall text").all_text_contents()


def test_frequencies_that_a_sweep_skips_are_shown_as_not_measured(tmp_path, open_page):
    sweep = segment(noise(1, 200))
    sweep.frequencies_hz[100:] += 200e3
    write_run(tmp_path, catalogue_of(recording(sweep), [0, 0], 1))
    page = open_page(tmp_path / "report.html")
    assert [tip_at(page, x, 0.5)[0] for x in (0.1, 0.5, 0.9)] == ["idle", "not measured", "idle"]


@pytest.mark.parametrize("power", [noise(1, 1), np.where(np.arange(200) < 128, np.nan, noise(3, 200))])
def test_barely_a_recording_still_has_a_page(tmp_path, open_page, power):
    bare = toy_run.Recording.from_array(power)
    write_run(tmp_path, catalogue_of(bare, [0, 1][: 1 + power.shape[1] // 128], 3))
    page = open_page(tmp_path / "report.html")
    page.get_by_text("Diagnostics").click()
    settle(page)
    assert shares(page) == {"idle": "100.0%"}
    assert "Bin" in page.locator("#waterfall text").all_text_contents()
