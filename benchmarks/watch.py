"""`sslspec watch` as a service runs it, on simulated sites.

python benchmarks/watch.py live [--rate=2400000]   # IQ piped at its real rate: events, their delay, the share of a core
python benchmarks/watch.py rate                    # a busy band at 2.4 and 20 MS/s: the share of a core, and the limit
python benchmarks/watch.py kills                   # SIGKILL while a sweep grows, with a command and a broker that dies
python benchmarks/watch.py month                   # memory and disk
"""

import argparse
import contextlib
import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from sslspec.simulate import iq_site
from sslspec.simulate.site import Site

LAUNCH = [sys.executable, str(Path(__file__).resolve().parents[1] / "launch.py")]


def launch(*words):
    subprocess.run([*LAUNCH, *map(str, words)], check=True, capture_output=True)


def watching(folder, source, *flags, **pipes):
    words = ["watch", f"--model={folder / 'run'}", f"--input={source}", f"--workdir={folder / 'live'}", *flags]
    return subprocess.Popen([*LAUNCH, *words], **pipes)


def events_in(folder):
    with (folder / "events.csv").open() as file:
        return list(csv.DictReader(file))


def learn_site(folder, site, rows):
    with (folder / "learn.csv").open("w") as file:
        for first, power_db in site.chunks(0, rows):
            file.writelines(site.lines(first, power_db))
    launch("--config=explore", f"--config.data.path={folder / 'learn.csv'}", f"--workdir={folder / 'run'}")


def restless(site, start, stop, period):
    """Lines in which a station rests for half of each `period` of rows, and the first periods bring a new carrier."""
    for first in range(start, stop, period // 2):
        number, half = divmod((first - start) // (period // 2), 2)
        power = sum(site.power(first, first + period // 2, muted=(0,) * half))
        power += 30 * site.shape(site.hz[-10 - 12 * np.arange(min(number + 1, site.bins // 100))], 5e3).sum(0)
        yield from site.lines(first, site.received(first, power))


def iq_flags(rate_hz):
    return [f"--config.data.{key}" for key in ("format=cu8", f"sample_rate_hz={rate_hz}", "center_hz=433.92e6")]


def play(pipe, air, rate_hz, seconds, paced=True):
    """In parts of 20 ms, in a loop."""
    began, size = time.monotonic(), rate_hz // 25
    with pipe:
        for part in range(50 * seconds):
            time.sleep(paced * max(began + (part + 1) / 50 - time.monotonic(), 0))
            pipe.write(memoryview(air)[part * size % len(air) :][:size])
            pipe.flush()


def live(folder, args):
    (rate_hz,), seconds = args.rate or [2_400_000], max(args.seconds, 12)
    sent, expected = iq_site.changed_schedule(seconds)
    learnt, changed = (folder / f"{name}_433.92M_{rate_hz // 1000}k.cu8" for name in "ab")
    learnt.write_bytes(b"".join(iq_site.as_cu8(iq_site.usual_schedule(15), 15, rate_hz, 0)))
    changed.write_bytes(air := b"".join(iq_site.as_cu8(sent, seconds, rate_hz, 1)))
    launch("--config=explore", f"--config.data.path={learnt}", f"--workdir={folder / 'run'}")
    launch("predict", f"--model={folder / 'run'}", f"--input={changed}", f"--workdir={folder / 'file'}")
    watch = watching(folder, "-", *iq_flags(rate_hz), "--keep_iq_mb=5", stdin=-1, stdout=-1, stderr=-1)
    watch.stderr.readline()
    heard, began, before = [], time.monotonic(), cpu_seconds(watch.pid)
    reader = threading.Thread(
        target=lambda: heard.extend((time.monotonic() - began, json.loads(line)) for line in watch.stdout)
    )
    reader.start()
    play(watch.stdin, air, rate_hz, seconds)
    used = cpu_at_end(watch) - before
    reader.join()
    for arrival, event in heard:
        fitting = [
            one
            for one in expected
            if one.event == event["event"] and abs(433.92e6 + one.offset_hz - (event["centre_hz"] or 0)) < 5e3
        ]
        print(
            event["event"],
            event["centre_hz"],
            f"after {arrival - fitting[0].start:.2f} s" if fitting else "FALSE",
            event["detail"],
        )
    told = [sorted((row["event"], row["emitter"]) for row in events_in(folder / name)) for name in ("live", "file")]
    print(f"{len(heard)} of {len(expected)} events; the same as predict: {told[0] == told[1]}")
    print(f"{used / seconds:.0%} of a core, the start left out")
    print("Kept:", len(list((folder / "live/iq").glob("*-meta"))), "transmissions.", watch.stderr.read().decode())


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def cpu_at_end(watch):
    os.waitid(os.P_PID, watch.pid, os.WEXITED | os.WNOWAIT)
    seconds = cpu_seconds(watch.pid)
    assert watch.wait() == 0, watch.stderr.read()
    return seconds


def rate(folder, args):
    """Two busy seconds in a loop: at their real rate, and then as fast as they are taken. The start is left out."""
    for rate_hz in args.rate or (2_400_000, 20_000_000):
        own, sent = folder / str(rate_hz), iq_site.busy_schedule(2, rate_hz, args.senders)
        own.mkdir()
        air = b"".join(iq_site.as_cu8(sent, 2, rate_hz, 0))
        (learnt := own / f"a_433.92M_{rate_hz // 1000}k.cu8").write_bytes(air)
        print(f"{rate_hz / 1e6:g} MS/s, with 2 carriers and {args.senders} transmissions a second")
        launch("--config=explore", f"--config.data.path={learnt}", f"--workdir={own / 'run'}")
        for paced in True, False:
            shutil.rmtree(own / "live", ignore_errors=True)
            watch = watching(own, "-", *iq_flags(rate_hz), stdin=-1, stdout=subprocess.DEVNULL, stderr=-1)
            watch.stderr.readline()
            began, before = time.monotonic(), cpu_seconds(watch.pid)
            play(watch.stdin, air, rate_hz, args.seconds, paced)
            share, wall = (cpu_at_end(watch) - before) / args.seconds, time.monotonic() - began
            events = [row["event"] for row in events_in(own / "live")]
            late, limit = wall - args.seconds, args.seconds * rate_hz / wall / 1e6
            print(
                f"  in real time: ended {late:.2f} s after its input;" if paced else f"  at once: {limit:.1f} MS/s;",
                f"{share:.0%} of a core for real time; {events.count('gap')} gaps among {len(events)} events",
            )


@contextlib.contextmanager
def broker(folder, port):
    """With a subscriber whose session outlasts the broker, so that it misses nothing that was accepted."""
    settings = [f"listener {port} 127.0.0.1", "allow_anonymous true", "persistence true", "user root"]
    (folder / "broker.conf").write_text("\n".join([*settings, f"persistence_location {folder}/\n"]))
    server = subprocess.Popen(
        [shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", folder / "broker.conf"], stderr=subprocess.DEVNULL
    )
    try:
        yield
    finally:
        server.terminate()
        server.wait()


def kills(folder, args):
    from paho.mqtt.client import CallbackAPIVersion, Client

    site, rng, growing, published = Site(bins=512), np.random.default_rng(0), folder / "growing.csv", []
    learn_site(folder, site, 720)
    lines = list(restless(site, 720, 720 + 2100, 60))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    client = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
    client.on_connect = lambda *_: client.subscribe("sslspec/events", 1)
    client.on_message = lambda _, __, message: published.append(json.loads(message.payload)["id"])
    client.reconnect_delay_set(1, 1)
    client.connect_async("127.0.0.1", port)
    flags = [f"--mqtt=127.0.0.1:{port}", f"--on_event=sh -c 'sleep 0.1; cat >> {folder}/commanded'"]
    growing.touch()
    with contextlib.ExitStack() as running:
        running.enter_context(broker(folder, port))
        client.loop_start()
        for kill in range(20):
            if kill == 6:
                running.close()
            if kill == 13:
                running.enter_context(broker(folder, port))
            watch = watching(folder, growing, *flags, stdout=subprocess.DEVNULL, stderr=-1)
            watch.stderr.readline()
            threading.Timer(rng.uniform(0, 1.5), watch.kill).start()
            for start in range(100 * kill, 100 * (kill + 1), 10):
                with growing.open("a") as file:
                    file.writelines(lines[start : start + 10])
                time.sleep(0.1)
            watch.wait()
        growing.write_text("".join(lines))
        watching(folder, growing, *flags, "--end_after_seconds=0", stdout=subprocess.DEVNULL).wait()
        time.sleep(2)
    launch("predict", f"--model={folder / 'run'}", f"--input={growing}", f"--workdir={folder / 'file'}")
    told, predicted = events_in(folder / "live"), events_in(folder / "file")
    commanded = [json.loads(line)["id"] for line in (folder / "commanded").read_text().splitlines()]
    print(f"After 20 kills: {len(told)} events, and the same table as predict's: {told == predicted}")
    for name, numbers in ("command", commanded), ("broker", published):
        missed = {int(row["id"]) for row in told} - set(numbers)
        print(f"The {name} missed {len(missed)}, and got {len(numbers) - len(set(numbers))} again")


def month(folder, args):
    site = Site(bins=512, row_seconds=30)
    learn_site(folder, site, 2 * 2880)
    watch = watching(folder, "-", stdin=-1, stdout=subprocess.DEVNULL, text=True)
    for row, line in enumerate(restless(site, 2 * 2880, 32 * 2880, 240), 1):
        watch.stdin.write(line)
        if row % (5 * 2880) == 0:
            watch.stdin.flush()
            while len(events_in(folder / "live")) < 2 * (row // 240) - 4:
                time.sleep(0.5)
            status = dict(line.split(":") for line in Path(f"/proc/{watch.pid}/status").read_text().splitlines())
            disk = sum(path.stat().st_size for path in (folder / "live").glob("[!.]*"))
            memory = int(status["VmRSS"].split()[0]) * 1024
            print(f"Day {row // 2880}: {memory / 1e6:.0f} MB in memory, {disk / 1e6:.1f} MB on disk")
    watch.stdin.close()
    watch.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=(tasks := {task.__name__: task for task in (live, rate, kills, month)}))
    parser.add_argument("--rate", type=int, action="append", help="in samples a second")
    parser.add_argument("--seconds", type=int, default=20, help="of IQ")
    parser.add_argument("--senders", type=int, default=5, help="on the busy band, each on once a second")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tasks[arguments.task](Path(scratch), arguments)
