import http.client
import json
import shutil
import threading
import urllib.parse
from pathlib import Path

import numpy as np
import pytest

from sslspec import jobs
from sslspec.report.packing import unpack_levels
from sslspec.results.overview import Waterfall
from sslspec.runs.clustering.export import export
from sslspec.runs.config_files import load_config
from sslspec.runs.folder import locked
from sslspec.watch.job import WatchOptions, watch
from tests.report.driving import choose, column, name_it, point, settle, tip_at, viewing, wait_for_status
from tests.report.toy_site import METERS, NEIGHBOUR, SPUR, STATION, rows_of, write_sweep


def send(address, action, body=None, method="POST", **headers):
    """To the server at `address`. An `action` that starts with a slash is the whole path."""
    url = urllib.parse.urlsplit(address)
    connection = http.client.HTTPConnection(url.hostname, url.port)
    path = action if action.startswith("/") else url.path + action
    connection.request(method, path, json.dumps(body or {}), {"Origin": f"http://{url.netloc}"} | headers)
    with connection.getresponse() as response:
        return response.status, json.loads(response.read()), response.headers


def naming(name, key=0, table="emitter"):
    return {"label": "named", "changes": [{"table": table, "key": key, "cells": {"name": name}}]}


def predicted(site, folder):
    """How many transmissions of a new day get each name that the user gave, or "" for an automatic one."""
    jobs.predict(site, str(write_sweep(folder.with_suffix(".csv"), 1)), folder, {})
    export(folder, folder / "boxes.csv")
    names = ["" if "MHz" in row["name"] else row["name"] for row in rows_of(folder / "boxes.csv")]
    return {name: names.count(name) for name in names}


def test_each_edit_survives_a_restart_changes_the_next_prediction_and_can_be_undone(site, tmp_path, open_page):
    with viewing(site) as address:
        page = open_page(address)
        name_it(page, STATION, "Radio Ö")
        wait_for_status(page, "Saved: named")
        choose(page, NEIGHBOUR)
        page.select_option("#merge", label="0: Radio Ö")
        wait_for_status(page, "Saved: merged")
        choose(page, METERS)
        page.click("#split")
        page.select_option("#split-by", "mean_db")
        assert page.inner_text("#split-do").startswith("Split off 5 of 10 above -3")
        page.fill("#split-name", "near meter")
        page.click("#split-do")
        wait_for_status(page, "Saved: split")
        choose(page, SPUR)
        page.click("#dismiss")
        wait_for_status(page, "Saved: dismissed")
    assert [row["transmissions"] for row in rows_of(site / "emitters.csv")] == ["1", "1", "1", "5", "5"]

    after_each = [
        ({"Radio Ö": 2, "near meter": 5, "": 5}, ["2", "5", "5", "1"], 1),
        ({"Radio Ö": 2, "near meter": 5, "": 6}, ["2", "5", "5", "1"], 0),
        ({"Radio Ö": 2, "": 11}, ["2", "10", "1"], 0),
        ({"Radio Ö": 1, "": 12}, ["1", "1", "10", "1"], 0),
        ({"": 13}, ["1", "1", "10", "1"], 0),
    ]
    with viewing(site) as address:
        page = open_page(address)
        for undone, (names, counts, dismissed) in enumerate(after_each):
            if undone:
                page.click("#undo")
                wait_for_status(page, f"Undone: {['dismissed', 'split', 'merged', 'named'][undone - 1]}")
            assert (column(page, "transmissions"), page.locator("tr.dismissed").count()) == (counts, dismissed)
            assert predicted(site, tmp_path / f"day{undone}") == names
        assert page.is_disabled("#undo")


def test_the_users_own_columns_and_edits_stay_and_a_running_job_is_no_hindrance(site):
    table = site / "emitter_names.csv"
    table.write_text("Emitter;Name;Occupied;My notes\n0,0;old;1;ask Ana\n1;;1;=2+2\n", "utf-8")
    with viewing(site) as address, locked(site):
        assert send(address, "edit", naming("=new"))[1]["names"]["emitter_name"][0] == "=new"
        table.write_text(table.read_text("utf-8").replace("ask Ana", "asked"), "utf-8")
        assert rows_of(table)[0]["Name"] == "'=new"
        send(address, "undo")
    assert [list(row.values())[1:] for row in rows_of(table)] == [["old", "1", "asked"], ["", "1", "'=2+2"]]


@pytest.mark.parametrize("edit", [naming("x", 99), naming("x", 0, "../config"), naming("x", 0, "split"), {}])
def test_an_edit_that_would_spoil_a_table_changes_nothing(site, edit):
    before = {path.name: path.read_bytes() for path in site.glob("*.csv")}
    with viewing(site) as address:
        assert "error" in send(address, "edit", edit)[1]
        assert send(address, "state")[1]["undo"] is None
    assert {path.name: path.read_bytes() for path in site.glob("*.csv")} == before


def test_a_spoilt_table_is_named_as_text_and_the_page_comes_once_it_is_mended(site, browser):
    with viewing(site) as address, browser.new_page() as page:
        (site / "names.csv").write_text("cluster,name\n<b>x</b>,a\n")
        page.goto(address)
        assert "line 2: cluster '<b>x</b>' is not a number" in page.inner_text("body")
        (site / "names.csv").unlink()
        page.wait_for_selector("body.ready", timeout=120_000)


def test_only_the_page_at_the_printed_address_is_answered(site):
    with viewing(site) as address:
        port, edit = urllib.parse.urlsplit(address).port, naming("x")
        assert address.startswith("http://127.0.0.1:")
        for refused in (
            send(address, "/", method="GET"),
            send(address, "/wrong/edit", edit),
            send(address, "edit", edit, Origin="https://example.org"),
            send(address, "edit", edit, Origin="http://127.0.0.1:1"),
            send(address, "edit", edit, Host=f"example.org:{port}", Origin=f"http://example.org:{port}"),
        ):
            assert refused[0] == 403 and address.split("/")[3] not in str(refused[1])
        for path in "config.json", "../config.json", "%2e%2e/monday.csv", "edit":
            assert send(address, path, method="GET")[0] in (404, 405)
        _, state, headers = send(address, "state")
        assert state["undo"] is None and "Access-Control-Allow-Origin" not in headers
        assert headers["Content-Security-Policy"] == "frame-ancestors 'none'"


def test_zooming_reads_the_recording_and_the_page_follows_the_folder(tmp_path, open_page, monkeypatch):
    monkeypatch.setattr(Waterfall.__init__, "__defaults__", (500,))
    sweep = write_sweep(tmp_path / "monday.csv")
    jobs.run(load_config("explore", {"data.path": str(sweep)}), tmp_path / "run")
    assert "Averaged over 16 × 8" in open_page(tmp_path / "run/report.html").inner_text("#resolution")
    with viewing(tmp_path / "run") as address:
        page = open_page(address)
        page.locator("#resolution:empty").wait_for(state="attached")
        assert float(tip_at(page, 165 / 200, 12 / 300)[1].split()[2]) == pytest.approx(-25, abs=0.5)
        (tmp_path / "run/emitter_names.csv").write_text("emitter,name\n0,by hand\n")
        page.locator("#emitters strong", has_text="by hand").wait_for()
    sweep.unlink()
    with viewing(tmp_path / "run") as address:
        assert "monday.csv" in send(address, "closeup", {"id": 0})[1]["error"]


def test_the_page_of_a_running_watch_updates_itself_and_its_names_reach_the_events(site, tmp_path, open_page):
    rows = write_sweep(tmp_path / "whole.csv", 1, newcomer=True).read_text().splitlines(keepends=True)
    growing, live, ended = tmp_path / "growing.csv", tmp_path / "live", threading.Event()
    growing.write_text("".join(rows[:100]))
    arguments = jobs.load_cataloguer(site), str(growing), live, {}, WatchOptions(end_after_seconds=3), {}, site
    watching = threading.Thread(target=watch, args=arguments, daemon=True)
    watching.start()

    def feed():
        for row in rows[100:]:
            with growing.open("a") as file:
                file.write(row)
            ended.wait(0 if flowing.is_set() and row < rows[200] else 0.3)

    flowing = threading.Event()
    threading.Thread(target=feed, daemon=True).start()
    while not (live / "config.json").exists():
        assert watching.is_alive() and not ended.wait(0.05)
    with viewing(live) as address:
        page = open_page(address)
        page.mouse.click(*point(page, 93 / 200, 0.5))
        assert page.inner_text("[aria-selected=true] .centre_hz").startswith(NEIGHBOUR)
        name_it(page, STATION, "Radio Ö")
        wait_for_status(page, "Saved")
        flowing.set()
        page.click(".event:has(.new)")
        page.fill("#name", "pirate")
        page.press("#name", "Enter")
        page.wait_for_selector(".event:has-text('pirate')")
        assert watching.is_alive()
    ended.set()
    watching.join()
    assert [(row["event"], row["name"]) for row in rows_of(live / "events.csv")] == [("new", "pirate")]
    assert "Radio Ö" in [row["name"] for row in rows_of(live / "emitters.csv")]


def test_a_transmission_of_iq_opens_with_its_envelope_and_frequency(tmp_path, open_page):
    captures = shutil.copytree(Path(__file__).parents[1] / "stored_runs/v1/captures/remote", tmp_path / "remote")
    jobs.run(load_config("explore", {"data.path": str(captures), "signature.use_iq": False}), tmp_path / "run")
    with viewing(tmp_path / "run") as address:
        envelope = send(address, "closeup", {"id": 0})[1]["traces"]["envelope"]
    assert np.ptp(unpack_levels(envelope)) * envelope["step"] > 15  # pulses and gaps
    page = open_page(tmp_path / "run/report.html")
    choose(page, "MHz")
    page.keyboard.press("n")
    page.wait_for_selector("#box-frequency canvas")
    assert ".cu8" in page.text_content("#file-list") and page.is_visible("#box-envelope canvas")

    def latest_times():
        settle(page)
        for trace in "envelope", "frequency":
            box = page.locator(f"#box-{trace} .u-over").bounding_box()
            page.mouse.move(box["x"] + box["width"] - 1, box["y"] + 9)
            yield float(page.inner_text("#tip").split()[2])

    whole = list(latest_times())
    page.click("#box-envelope .u-over")
    assert list(latest_times()) == pytest.approx([0.6 * whole[0]] * 2, rel=0.03)  # a fifth, about the middle
    page.dblclick("#box-frequency .u-over")
    assert list(latest_times()) == whole
