import shutil
from pathlib import Path

import pytest

from sslspec import jobs
from sslspec.runs.lifecycle import title_of
from tests.report.driving import viewing, wait_for_status
from tests.report.toy_site import rows_of

STORED = Path(__file__).parents[1] / "stored_runs/v1"


def test_a_round_of_labels_is_saved_undone_and_refitted(tmp_path, open_page, monkeypatch):
    monkeypatch.setattr("sslspec.report.signal_pictures.draw_signals", lambda all: (b"" for _ in all))
    run = shutil.copytree(STORED / "classify_captures", tmp_path / "run")
    shutil.copytree(STORED / "captures", tmp_path / "captures")
    monkeypatch.chdir(tmp_path)
    with viewing(run) as address:
        page = open_page(address)
        page.click("#suggest")
        page.wait_for_selector("#signal .uplot")
        assert page.inner_text("#progress") == "0 of 2 labelled" and page.locator(".class .thumbnail").count() == 6
        page.keyboard.press("2")
        page.keyboard.type("+<b>bell\n")
        wait_for_status(page, "“<b>bell”")
        assert [row["label"] for row in rows_of(run / "suggestions.csv")] == ["sensor", "<b>bell"]
        page.keyboard.press("Control+z")
        wait_for_status(page, "Undone")
        page.keyboard.press("1")
        page.click("#refit")
        wait_for_status(page, "Refitted")
        assert [row["label"] for row in rows_of(run / "suggestions.csv")] == ["sensor", "remote"]
        assert "8 used" in page.inner_text("#facts") and page.locator("b").count() == 0


def test_a_predictions_page_lists_the_least_sure_files_first_and_names_its_model(tmp_path, open_page):
    rate = shutil.copytree(STORED / "captures/remote", tmp_path / "new/250000")
    jobs.predict(STORED / "classify_captures", str(rate), tmp_path / "out", {})
    page, rows = open_page(tmp_path / "out/report.html"), rows_of(tmp_path / "out/predictions.csv")
    assert page.inner_text("h1") == "new/250000" and "classify_captures" in page.inner_text("#facts")
    confidence = {row["source"]: float(row["confidence"]) for row in rows}
    listed = page.eval_on_selector_all(".prediction", "all => all.map(card => card.title)")
    assert [confidence[source] for source in listed] == sorted(confidence.values())
    page.click(".prediction")
    page.wait_for_selector("#shown .uplot")


@pytest.mark.parametrize(("path", "title"), [("/a/day.csv", "day.csv"), ("/a/b/2024/*.cu8", "b/2024/*.cu8"), ("", "")])
def test_a_title_holds_a_word(path, title):
    assert title_of(path) == title
