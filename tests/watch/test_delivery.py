"""No event is lost to a kill, a dead broker or a slow command, and what is kept on disk has a limit."""

import contextlib
import itertools
import json
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

import sslspec
from sslspec import jobs
from sslspec.watch import journal as journal_module
from sslspec.watch.couriers import Courier, command_receiver, mqtt_receiver
from sslspec.watch.journal import Journal
from sslspec.watch.kept_iq import KeptIq
from tests.watch.sites import CHANGES, IQ_NAME, rows_of, wait_until

LAUNCH = Path(__file__).parents[2] / "launch.py"
MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


def events_in(folder):
    return rows_of(folder / "events.csv") if (folder / "events.csv").exists() else []


def commit(journal, *numbers):
    events = [{"id": number} for number in numbers]
    journal.commit(events, events, {}, {})


def test_after_kills_each_event_stands_once_and_has_reached_a_command_that_held_nothing_up(roof, tmp_path):
    """The command cannot finish until the last watch, so each kill comes between the journal and the delivery."""
    lines, growing = (roof.parent / "tuesday.csv").read_text().splitlines(True), tmp_path / "growing.csv"
    live, received, go = tmp_path / "live", tmp_path / "received", tmp_path / "go"
    script = f"[ -e {go} ] && exec cat >> {received}; while kill -0 $PPID 2>&-; do sleep 0.1; done"
    command = shlex.join(["sh", "-c", script])
    words = [sys.executable, LAUNCH, "watch", f"--model={roof}", f"--input={growing}", f"--workdir={live}"]
    for rows, count in (140, 2), (250, 4):
        growing.write_text("".join(lines[:rows]) + lines[rows][:100])
        with subprocess.Popen([*words, f"--on_event={command}"], stdout=subprocess.DEVNULL) as watch:
            try:
                wait_until(lambda count=count: len(events_in(live)) >= count or watch.poll() is not None)
            finally:
                watch.kill()
    go.touch()
    growing.write_text("".join(lines))
    subprocess.run([*words, f"--on_event={command}", "--end_after_seconds=0"], check=True, capture_output=True)
    jobs.predict(roof, str(growing), tmp_path / "file", {})
    assert events_in(live) == events_in(tmp_path / "file")
    assert [json.loads(line)["event"] for line in received.read_text().splitlines()] == [kind for kind, *_ in CHANGES]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def broker(folder, port, access="allow_anonymous true"):
    """It keeps its subscribers' sessions from one start to the next."""
    settings = [f"listener {port} 127.0.0.1", access, "persistence true", "user root"]
    (folder / "broker.conf").write_text("\n".join([*settings, f"persistence_location {folder}/\n"]))
    with subprocess.Popen([MOSQUITTO, "-c", folder / "broker.conf"], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield
        finally:
            server.terminate()


@pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")
def test_a_broker_that_dies_and_returns_gets_every_event(tmp_path):
    port = free_port()
    client, subscribed, received = Client(CallbackAPIVersion.VERSION2, "a", clean_session=False), threading.Event(), []
    client.on_connect = lambda *_: client.subscribe("roof/events", 1)
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _, __, message: received.append(json.loads(message.payload)["id"])
    client.reconnect_delay_set(0.1, 0.1)
    client.connect_async("127.0.0.1", port)
    publish, attempts = mqtt_receiver(f"127.0.0.1:{port}/roof/events"), []
    with contextlib.closing(Journal(tmp_path)) as journal, contextlib.ExitStack() as stack:
        stack.callback(Courier(journal, "broker", lambda text: (attempts.append(text), publish(text))).stop)
        client.loop_start()
        stack.callback(client.loop_stop)
        with broker(tmp_path, port):
            assert subscribed.wait(60)
            commit(journal, 1)
            wait_until(lambda: received and not journal.undelivered("broker"))
        commit(journal, 2, 3)
        wait_until(lambda: attempts.count('{"id": 2}') > 1)
        with broker(tmp_path, port):
            wait_until(lambda: 3 in received)
    assert [number for number, _ in itertools.groupby(received)] == [1, 2, 3]


@pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")
def test_a_refused_login_is_no_delivery(tmp_path):
    port, passwords = free_port(), tmp_path / "passwords"
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "ann", "p@ss"], check=True)
    with broker(tmp_path, port, f"password_file {passwords}"):
        mqtt_receiver(f"ann:p%40ss@127.0.0.1:{port}")("{}")
        with pytest.raises(ConnectionError, match="refused"):
            mqtt_receiver(f"ann:wrong@127.0.0.1:{port}")("{}")


def test_a_broker_that_hangs_is_given_up_on(monkeypatch):
    monkeypatch.setattr("sslspec.watch.couriers._MQTT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(TimeoutError):
        mqtt_receiver(f"127.0.0.1:{mute.getsockname()[1]}")("{}")


def test_an_event_reaches_the_command_only_on_its_input(tmp_path):
    (script := tmp_path / "my alert").write_text(f'#!/bin/sh\necho "$#" > {tmp_path}/got; cat >> {tmp_path}/got\n')
    script.chmod(0o755)
    command_receiver(str(script))(message := json.dumps({"name": f"'; $(touch {tmp_path}/run)"}))
    assert (tmp_path / "got").read_text() == f"0\n{message}\n" and not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"on_event": "./no-such-program"}, "is no program"),
        ({"mqtt": "127.0.0.1:port"}, "--mqtt takes"),
        ({"keep_iq_mb": -1}, "at least 0"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_written(roof, tmp_path, options, cause):
    with pytest.raises(sslspec.InputError, match=cause):
        sslspec.load(roof).watch(roof.parent / "tuesday.csv", tmp_path / "live", **options)
    assert not (tmp_path / "live").exists()


def test_the_journal_keeps_the_latest_events_and_says_whom_one_has_missed(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr(journal_module, "KEPT_EVENTS", 3)
    monkeypatch.setattr(journal_module._logger, "warning", lambda text, *values: warnings.append(text % values))
    with contextlib.closing(Journal(tmp_path)) as journal:
        for receiver in "quick", "dead":
            journal.enrol(receiver)
        commit(journal, 1, 2, 3)
        journal.mark_delivered("quick", 3)
        commit(journal, 4)
        assert [event["id"] for event in journal.events()] == [2, 3, 4]
    assert warnings == ["Only 3 events can wait, so event 1 will not reach dead."]


def test_kept_iq_stays_within_its_budget_and_chatter_hides_no_rare_emitter(shed, tmp_path):
    found = next(sslspec.find_transmissions(sslspec.load_recording(shed.parent / IQ_NAME)))
    budget = 5.5 * (found.baseband.samples.nbytes + 8192)
    for start in 0, 10:  # a second watch counts what the first has kept
        kept = KeptIq(tmp_path, budget)
        for clock in range(start, start + 10):
            kept.keep(found, 7 if clock == 2 else 8, clock)
            assert sum(-(-path.stat().st_size // 4096) * 4096 for path in tmp_path.glob("iq/*")) <= budget
    names = [path.stem.rsplit("-")[0].split("_") for path in sorted(tmp_path.glob("iq/*.sigmf-meta"))]
    assert [(int(emitter[-6:]), int(clock)) for emitter, clock in names] == [(7, 2), (8, 0), (8, 17), (8, 18), (8, 19)]
