import csv
import re

import numpy as np
import pytest

from sslspec.runs.clustering import outputs
from tests.report import toy_run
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


def point(page, x, y):
    box = page.locator("#waterfall canvas").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def drag(page, start, end):
    page.mouse.move(*point(page, *start))
    page.mouse.down()
    page.mouse.move(*point(page, *end))
    page.mouse.up()


def tip_at(page, x, y):
    page.mouse.move(*point(page, x, y))
    return page.inner_text("#tip").splitlines()


def colour_at(page, x, y):
    read = "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data].slice(0, 3)"
    return page.eval_on_selector("#waterfall canvas", read, [x, y])


def shares(page):
    return dict(zip(*(page.locator(f"#groups .{part}").all_inner_texts() for part in ("name", "share")), strict=True))


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def test_first_screen_shows_each_signal_at_its_frequency_time_and_power(run, open_page):
    page = open_page(run / "report.html")
    assert shares(page) == {"unknown": "8.3%", "beacon": "33.3%", "meter": "16.7%", "quiet": "41.7%"}
    assert "58.3% of tiles, 2.6% of time × frequency" in page.inner_text("#facts")  # (4 × 500 + 3 × 50 × 20) / 190,000
    assert {"Frequency (MHz)", "868.20", "14:05"} <= set(page.locator("#waterfall text").all_text_contents())
    assert "868.042" in page.locator("#spectrum text").all_text_contents()
    name, place, time = tip_at(page, 310 / 380, 45.5 / 500)
    frequency, power = map(float, re.findall(r"-?[\d.]+", place))
    assert (name, frequency, power) == ("meter", pytest.approx(868.310, abs=0.001), pytest.approx(-80, abs=0.2))
    assert re.fullmatch(r"2024-06-01 14:00:4[4-7]", time)
    assert page.locator(".card").count() == 4
    assert page.locator(".card .examples canvas").count() == 12


def test_choosing_zooming_and_panning(run, open_page):
    page = open_page(run / "report.html")
    carrier, burst = (42 / 380, 0.5), (310 / 380, 45 / 500)
    assert np.ptp(colour_at(page, *carrier)) > 80
    page.get_by_role("button", name="meter").click()
    assert np.ptp(colour_at(page, *carrier)) < 30
    assert np.ptp(colour_at(page, *burst)) > 80

    page.mouse.click(*point(page, *burst))
    assert page.inner_text("#tile-name") == "meter"
    assert "rows 0 to 128, bins 256 to 380" in page.inner_text("#tile-place")
    page.keyboard.press("Escape")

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
    for cluster, name in (0, '=1+1, "é"'), (1, MARKUP), (2, MARKUP):
        field = page.locator(".card", has_text=f"Cluster {cluster} ").get_by_label("Name")
        field.fill(name)
        field.press("Enter")
    page.locator(".card", has_text="Cluster 2 ").get_by_label("occupied").uncheck()
    edited = {"unknown": "8.3%", MARKUP: "50.0%", '=1+1, "é"': "41.7%"}
    assert shares(page) == edited
    assert "41.7% of tiles" in page.inner_text("#facts")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(run / "names.csv")
    assert "'=1+1" in (run / "names.csv").read_text("utf-8")

    outputs.redraw(run)
    page = open_page(run / "report.html")
    assert shares(page) == edited
    assert page.inner_text("h1") == MARKUP
    assert page.locator("b, img").count() == 0
    with (run / "assignments.csv").open(encoding="utf-8") as file:
        assert sum(row["occupied"] == "1" for row in csv.DictReader(file)) == 5


def test_one_click_ends_an_edit_in_the_list_and_chooses_the_next_line(run, open_page):
    page = open_page(run / "report.html")
    page.get_by_role("button", name="beacon").click()
    page.locator(".group.chosen").get_by_label("Name").fill("pilot")
    page.get_by_role("button", name="meter").click()
    assert list(shares(page)) == ["unknown", "pilot", "meter", "quiet"]
    assert page.inner_text(".group.chosen .name") == "meter"


def test_distant_frequencies_get_panes_and_days_are_folded(tmp_path, open_page):
    first, second = noise(256, 128), noise(128, 128)
    second[:, 60:64] = -70
    segments = segment(first, "a.csv", row_seconds=600), segment(second, "b.cu8", low_hz=433e6, start=0)
    write_run(tmp_path, catalogue_of(recording(*segments), [0, 0, 1], 2))
    page = open_page(tmp_path / "report.html")
    assert page.locator("#pane option").count() == 2
    assert tip_at(page, 0.5, 0.5)[1].startswith("868.06")
    assert "Time of day (UTC)" in page.locator("#timetable text").all_text_contents()
    page.locator("#groups button").first.click()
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
