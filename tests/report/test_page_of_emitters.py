import numpy as np
import pytest

from sslspec import jobs
from sslspec.io.tiles import TileGrid
from sslspec.report import page_boxes
from sslspec.report.packing import unpack, unpack_levels
from sslspec.report.traces import pack_traces
from sslspec.results.store import load_store
from sslspec.runs.clustering import outputs
from sslspec.runs.config_files import load_config
from tests.report.driving import choose, column, name_it, point, settle, tip_at
from tests.report.toy_run import catalogue_of, noise, recording, segment, write_run
from tests.report.toy_site import METERS, NEIGHBOUR, SPUR, STATION, rows_of, write_sweep

MARKUP = '=<b>x</b></script><img src=x onerror="throw 1">'


def places(page):
    return [text[:5] for text in column(page, "centre_hz")]


def left_edge(page):
    settle(page)
    return float(next(line for line in tip_at(page, 0.001, 0.5) if "dB" in line).split()[0])


def would_prompt(page):
    return not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def test_the_table_sorts_filters_copies_and_is_linked_to_the_waterfall(site, open_page):
    page = open_page(site / "report.html")
    assert places(page) == [STATION, NEIGHBOUR, METERS, SPUR]  # the highest SNR first
    page.click("th.centre_hz button")
    page.fill("#filter", "100.5-101.4")
    assert places(page) == [NEIGHBOUR, SPUR]
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#copy")
    header, *lines = (line.split("\t") for line in page.evaluate("navigator.clipboard.readText()").splitlines())
    written = [float(row["centre_hz"]) for row in rows_of(site / "emitters.csv")]
    assert [float(line[header.index("centre_hz")]) for line in lines] == written[1:3]

    choose(page, SPUR)
    page.click("#emitter-facts button")
    assert float(page.evaluate("navigator.clipboard.readText()")) == written[2]

    page.fill("#filter", "")
    page.click("#emitter-close")
    settle(page)
    page.mouse.click(*point(page, 165 / 200, 42 / 300))
    assert page.inner_text("[aria-selected=true] .centre_hz").startswith(METERS)
    assert page.inner_text("#box-title").startswith("Transmission 2 of 10")
    assert {"2024-06-03 08:06:40", "40 s"} <= set(page.locator("#box-facts dd").all_inner_texts())
    page.keyboard.press("n")
    assert "2024-06-03 08:11:40" in page.inner_text("#box-facts")


def test_by_keyboard_the_panel_is_near_the_waterfall_pans_and_a_choice_comes_into_view(site, open_page):
    page = open_page(site / "report.html")
    page.focus("#emitters tbody")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") == "name"
    page.focus("#waterfall canvas")
    for key in "+++":
        page.keyboard.press(key)
    before = left_edge(page)
    page.keyboard.press("ArrowLeft")
    assert 100.5 < left_edge(page) < before
    choose(page, METERS)
    assert 101.3 < left_edge(page) < 101.62


def test_a_file_warns_before_it_loses_a_name_and_a_dismissed_spur_counts_nowhere(site, open_page):
    page = open_page(site / "report.html")
    assert not would_prompt(page) and len(page.locator("#labels span").all()) == 4
    choose(page, STATION)
    page.fill("#name", MARKUP)
    assert would_prompt(page)
    name_it(page, SPUR, "idle")  # the click also ends the first edit
    assert places(page)[-1] == SPUR and "Emitters\n3" in page.inner_text("#facts")
    assert not [label for label in page.locator("#labels span").all_inner_texts() if label.startswith(SPUR)]
    page.click("#emitter-close")
    page.locator("#airtime").scroll_into_view_if_needed()
    settle(page)
    box = page.locator("#airtime .u-over").bounding_box()
    for at, percent in (124.5, "0"), (92, "100"):
        page.mouse.move(box["x"] + box["width"] * at / 199, box["y"] + 20, steps=2)
        assert page.inner_text("#tip").endswith(f"(%): {percent}")
    assert would_prompt(page)
    with page.expect_download() as download:
        page.click("#downloads button")
    download.value.save_as(site / download.value.suggested_filename)
    assert not would_prompt(page)

    outputs.redraw(site)
    assert [row["occupied"] for row in rows_of(site / "emitters.csv")] == ["1", "1", "0", "1"]
    page = open_page(site / "report.html")
    assert column(page, "name")[0].startswith(MARKUP) and page.locator("b, img").count() == 0


def test_a_kind_that_is_named_idle_is_dismissed_and_can_be_restored(site, open_page):
    page = open_page(site / "report.html")
    choose(page, METERS)
    page.fill("#kind-name", "Idle")
    page.press("#kind-name", "Enter")
    assert page.inner_text("tr.dismissed .centre_hz").startswith(METERS)
    page.click("#dismiss")
    assert page.locator("tr.dismissed").count() == 0


def test_crowded_labels_are_those_of_the_strongest_and_stand_clear_of_the_trace(tmp_path, open_page):
    power, levels = noise(64, 1000), np.tile([10, 12, 30, 14, 11], 9)
    for number, level in enumerate(levels):
        power[:, 50 + 20 * number : 54 + 20 * number] += level
    np.save(tmp_path / "band.npy", power)
    tuning = {"data.path": str(tmp_path / "band.npy"), "data.center_hz": 100e6, "data.sample_rate_hz": 10e6}
    jobs.run(load_config("explore", tuning), tmp_path / "run")
    page = open_page(tmp_path / "run/report.html")
    shown = np.array(page.locator("#labels span").all_inner_texts(), float)
    strong = 95.515 + 0.2 * np.flatnonzero(levels == 30)
    assert len(shown) < len(levels) and np.abs(shown - strong[:, None]).min(1).max() < 0.02
    labels, trace = (page.locator(part).bounding_box() for part in ("#labels", "#spectrum"))
    assert labels["y"] + labels["height"] <= trace["y"]


def test_a_prediction_leads_with_its_events_names_its_model_and_keeps_its_colours(site, tmp_path, open_page):
    def colours(folder):
        page = open_page(folder / "report.html")
        styles = page.eval_on_selector_all("#emitters .swatch", "all => all.map(one => one.style.background)")
        return page, dict(zip(places(page), styles, strict=True))

    jobs.predict(site, str(write_sweep(tmp_path / "tuesday.csv", 1, newcomer=True)), tmp_path / "tuesday", {})
    learnt, (page, predicted) = colours(site)[1], colours(tmp_path / "tuesday")
    assert len(set(learnt.values())) == 4 and learnt.items() < predicted.items()
    assert page.inner_text("h1") == "tuesday.csv" and "Model\nroof" in page.inner_text("#facts")
    assert page.inner_text("#event-count") == "1 new"
    middle = "all => all.map(c => c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data[0])"
    before, after = page.eval_on_selector_all(".event canvas", middle)
    assert before < 60 < 200 < after and "before, as learnt" in page.inner_text(".event")
    page.click(".event")
    assert page.inner_text("[aria-selected=true] .centre_hz").startswith("100.1")


def test_on_a_phone_it_pinches_reads_out_and_shows_the_effect_of_a_choice(site, open_page):
    page = open_page(site / "report.html", phone=True)
    sizes = page.eval_on_selector_all("button, select", "all => all.map(one => one.offsetHeight).filter(Boolean)")
    assert min(sizes) >= 44 and page.evaluate("document.documentElement.scrollWidth") == 390
    touch = page.context.new_cdp_session(page)
    for kind, spread in ("touchStart", [-0.1, 0.1]), ("touchMove", [-0.4, 0.4]), ("touchEnd", []):
        fingers = [dict(zip("xy", point(page, 0.5 + x, 0.5), strict=True)) for x in spread]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    settle(page)
    page.touchscreen.tap(*point(page, 0.02, 0.5))
    assert float(page.inner_text("#readout").split()[0]) == pytest.approx(100.76, abs=0.01)  # of 100.75 to 101.25
    choose(page, METERS)
    waterfall, panel = (page.locator(part).bounding_box() for part in ("#waterfall canvas", "#name"))
    assert 0 < waterfall["y"] < waterfall["y"] + waterfall["height"] < panel["y"] < 800
    page.tap("#dismiss")
    assert 0 < page.locator("#undo").bounding_box()["y"] < 800


def test_each_line_of_stacked_captures_names_the_file_that_it_shows(tmp_path, open_page):
    captures = [segment(noise(7 + n % 5, 128) + n, f"{n}.cu8", start=0) for n in range(0, 90, 5)]
    stacked = recording(*captures)
    write_run(tmp_path, catalogue_of(stacked, [0] * len(TileGrid(stacked)), 1))
    tips = open_page(tmp_path / "report.html").eval_on_selector(
        "#waterfall canvas",
        """canvas => Array.from({length: canvas.height}, (_, y) => {
            const {left, top} = canvas.getBoundingClientRect();
            canvas.dispatchEvent(new PointerEvent("pointermove", {clientX: left + 9, clientY: top + y + 0.5}));
            return document.getElementById("tip").textContent.split("\\n");
        })""",
    )
    levels = np.array([(float(tip[1].split()[2]) + 100, int(tip[-1].removesuffix(".cu8"))) for tip in tips])
    assert len(set(levels[:, 1])) == 18 and np.abs(levels[:, 0] - levels[:, 1]).max() < 2.5


def test_of_too_many_transmissions_the_rare_emitters_keep_all_theirs(site, monkeypatch):
    monkeypatch.setattr(page_boxes, "MOST_BOXES", 8)
    counts = np.bincount(unpack(outputs.page_of(site, load_store(site))["data"]["boxes"]["owner"]))
    assert counts[:3].tolist() == [1, 1, 1] and 2 <= counts[3] <= 8


def test_traces_give_the_level_and_the_tones_of_a_burst():
    tones = np.repeat([0, 20e3, -20e3, 0], 1000)
    samples = np.where(tones, 0.1, 1e-4) * np.exp(2j * np.pi * np.cumsum(tones) / 1e6)
    traces = pack_traces(samples, 1e6, 400)
    envelope, frequency = (
        np.where(levels := unpack_levels(image), image["low"] + (levels - 1.0) * image["step"], np.nan)[50::100]
        for image in (traces["envelope"], traces["frequency"])
    )
    assert traces["step"] == pytest.approx(10e-6) and envelope[1:3] == pytest.approx(-20, abs=0.2)
    np.testing.assert_allclose(frequency, [np.nan, 20e3, -20e3, np.nan], atol=200)
