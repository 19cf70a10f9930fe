import json
import re

import numpy as np
import pytest
from scipy import stats

from sslspec.report import classification_page, sweep_page
from sslspec.report.classification_page import ClassificationReport, Evaluation, wilson_interval
from tests.report.driving import settle


def charts(html):
    found = map(json.loads, re.findall(r'<script type="application/json">(.*?)</script>', html))
    return {chart["title"]: chart for chart in found}


@pytest.fixture(scope="module")
def report():
    rng = np.random.default_rng(0)
    true = np.repeat([0, 1, 2], 20)
    predicted = np.where(np.arange(60) < 6, 1, true)
    return ClassificationReport(
        "<i>frames</i>",
        ["<b>x</b>", "QPSK", "FM", "never seen"],
        {"Labels": "60"},
        Evaluation(true, predicted, "60 held-out frames", np.repeat([-10.0, 0.0, np.nan], [10, 40, 10])),
        table=[{"Classifier": "linear", "Accuracy": 0.9}],
        predicted=predicted,
        confidence=rng.uniform(0.3, 1, 60),
        true_spectra=rng.random((2, 16)),
        predicted_spectra=rng.random((2, 16)),
        attention=rng.random((8, 9)),
        embeddings=rng.normal(size=(60, 4)) + 5 * np.eye(4)[true],
        embedding_classes=np.where(np.arange(60) % 2, true, -1),
        history=[{"step": 1, "epoch": 1, "loss": 2.0}, {"step": 2, "epoch": 2, "loss": float("nan")}],
    )


@pytest.mark.parametrize(("right", "count"), [(0, 5), (54, 60), (12, 12)])
def test_interval_is_scipys(right, count):
    expected = stats.binomtest(right, count).proportion_ci(method="wilson")
    assert wilson_interval(right, count) == pytest.approx(tuple(expected), abs=1e-6)


def test_classification_page_states_accuracy_and_confusions(report):
    html = classification_page.render(report)
    assert "Accuracy is 90.0% (95% interval 79.9% to 95.3%" in html
    assert "&lt;b&gt;x&lt;/b&gt; taken for QPSK (6 of 20)" in html
    by_snr = charts(html)["Accuracy by SNR"]["series"][0]
    assert (by_snr["x"], by_snr["y"]) == ([-10, 0], [40, 100])
    assert charts(html)["Accuracy by class"]["values"] == [70, 100, 100, None]


def test_parts_that_are_not_given_are_left_out():
    assert "<h2>" not in classification_page.render(ClassificationReport("empty"))


SWEEP = [
    {"k": k, "config": config, "seed": seed, "f1": int(k) / 100 + int(seed) / 10, "tiles": 8}
    for k in ("10", "5")
    for config in ("pca", "<b>x</b>")
    for seed in "012"
]


def test_sweep_curves_are_means_and_spreads_over_seeds():
    failed = {"k": "2", "config": "pca", "seed": "0", "error": "too <few> tiles"}
    html = sweep_page.render([*SWEEP, failed], ["seed", "k", "config"])
    first, second = charts(html)["f1"]["series"]
    assert (first["name"], second["name"]) == ("config=pca", "config=<b>x</b>")
    assert (first["x"], first["y"], first["high"]) == ([5, 10], [0.15, 0.2], [0.25, 0.3])
    assert "too &lt;few&gt; tiles" in html
    assert not charts(sweep_page.render([failed], ["k", "config", "seed"]))


def test_every_chart_is_drawn_in_a_browser(tmp_path, open_page, report):
    for html in classification_page.render(report), sweep_page.render(SWEEP, ["config", "k", "seed"]):
        (tmp_path / "page.html").write_text(html, "utf-8")
        page = open_page(tmp_path / "page.html")
        page.evaluate("document.querySelectorAll('details').forEach(part => (part.open = true))")
        settle(page)
        assert page.locator(".chart:has(canvas, table)").count() == page.locator(".chart").count() > 0
        assert "<b>x</b>" in page.inner_text("main")
        assert page.locator("b, h1 i").count() == 0


def test_the_confusion_matrix_keeps_its_numbers_with_many_classes(tmp_path, open_page):
    true = np.repeat(np.arange(24), 4)
    evaluation = Evaluation(true, np.roll(true, 1), "96 frames")
    report = ClassificationReport("many", [f"class {number}" for number in range(24)], {}, evaluation)
    (tmp_path / "page.html").write_text(classification_page.render(report), "utf-8")
    cells = open_page(tmp_path / "page.html", phone=True).locator(".matrix td").all_inner_texts()
    assert (cells.count("75"), cells.count("25")) == (24, 24)
