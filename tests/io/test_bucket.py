import gzip
import http.server
import io
import json
import re
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import sslspec
from sslspec import cli
from sslspec.errors import InputError, SslspecError
from sslspec.io import bucket_lease
from sslspec.io.bucket import local_input
from sslspec.io.bucket_folder import working_copy
from tests.io.mock_bucket import MockBucket

BEAT = 0.05


@pytest.fixture(autouse=True)
def bucket(monkeypatch, tmp_path):
    mock = MockBucket()
    monkeypatch.setattr("sslspec.io.bucket.filesystem", lambda: mock)
    monkeypatch.setattr(bucket_lease, "BEAT_SECONDS", BEAT)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("SSLSPEC_CACHE", str(tmp_path / "cache"))
    return mock


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def command(line):
    found, arguments = cli.parse(line.split(), cli.COMMANDS)
    return "\n".join(found.run(arguments))


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(BEAT)


def test_a_file_a_folder_and_a_glob_read_as_local_ones_do(bucket):
    waterfalls = np.random.default_rng(0).normal(-90, 1, (3, 20, 16)).astype(np.float32)
    for name, waterfall in zip(("day2", "day10", "more/night"), waterfalls, strict=True):
        bucket.store(f"b/data/{name}.npy", npy(waterfall))
    for path, expected in {"data/day2.npy": [0], "data/day*.npy": [0, 1], "data": [0, 1, 2], "*/m*/*": [2]}.items():
        recording = sslspec.load_recording(f"gs://b/{path}")
        np.testing.assert_array_equal(recording.power_db[:], np.concatenate(waterfalls[expected]))
    assert recording.segments[0].source == "gs://b/data/more/night.npy"
    assert sslspec.load_signals("gs://b/data/day2.npy").x.shape == (20, 1, 16)
    assert sorted(bucket.downloads) == sorted(bucket.objects)  # each only once


def test_the_copy_follows_the_bucket(bucket):
    bucket.store("b/data/kept", b"old")
    bucket.store("b/data/gone", b"old")
    local_input("gs://b/data")
    bucket.store("b/data/kept", b"new")
    del bucket.objects["b/data/gone"]
    assert {path.name: path.read_bytes() for path in local_input("gs://b/data").iterdir()} == {"kept": b"new"}


def test_an_objects_name_cannot_lead_out_of_the_cache(bucket, tmp_path):
    bucket.store("b/data/inside", b"x")
    bucket.store("b/data/../../../../outside", b"x")
    assert [path.name for path in local_input("gs://b/data").iterdir()] == ["inside"]
    assert not list(tmp_path.rglob("outside"))


@pytest.mark.parametrize(
    ("url", "message"), [("gs://b/absent.csv", "does not exist"), ("gs://", "no place"), ("gs://b/../c", "no place")]
)
def test_a_wrong_url_gets_one_line(url, message):
    with pytest.raises(InputError, match=message):
        sslspec.load_recording(url)


def test_a_run_in_a_bucket_equals_a_local_one_and_serves_every_command(bucket, tmp_path):
    waterfall = np.random.default_rng(0).normal(-90, 1, (512, 256)).astype(np.float32)
    waterfall[:, 40:50] += 20
    bucket.store("b/band.npy", npy(waterfall))
    train = "--config=explore --config.train.steps=2 --config.data.path=gs://b/band.npy --workdir="
    assert "gs://b/run/report.html" in command(f"{train}gs://b/run/")
    command(f"{train}{tmp_path}/run")
    assert bucket.objects["b/run/assignments.csv"] == (tmp_path / "run/assignments.csv").read_bytes()
    assert not [name for name in bucket.objects if "/." in name or name.endswith(".partial")]
    assert "already finished" in command(f"{train}gs://b/run")

    bucket.store("b/run/names.csv", b"cluster,name,occupied\n1,beacon,1\n")
    command("report --workdir=gs://b/run")
    command("predict --model=gs://b/run/model --input=gs://b/band.npy --workdir=gs://b/later")
    assert all(b"beacon" in bucket.objects[f"b/{run}/assignments.csv"] for run in ("run", "later"))
    bucket.listings.clear()
    assert "beacon" in sslspec.load("gs://b/run").predict_names(waterfall)
    assert bucket.listings == ["b/run/"]
    with pytest.raises(InputError, match=r"^gs://b/run holds a run with seed=0"):
        command(f"{train}gs://b/run --config.seed=1")


def test_checkpoints_are_uploaded_while_the_run_works_and_the_old_one_goes_last(bucket):
    written = []
    bucket.before_write = lambda name: written.append((name, "b/run/checkpoints/1" in bucket.objects))
    with working_copy("gs://b/run", writes=True) as local:
        (local / "checkpoints").mkdir(parents=True)
        (local / "config.json").touch()
        (local / "checkpoints/1").write_text("first")
        wait_for(lambda: "b/run/checkpoints/1" in bucket.objects)
        (local / "checkpoints/1").rename(local / "checkpoints/2")
    assert ("b/run/checkpoints/2", True) in written
    with working_copy("gs://b/run", writes=False) as local:
        assert [path.name for path in (local / "checkpoints").iterdir()] == ["2"]


def test_a_second_run_is_refused_until_the_first_is_dead(bucket, monkeypatch):
    monkeypatch.setattr(bucket_lease, "_SILENT_BEATS", 40)  # a busy machine may starve the first run's thread
    refused = pytest.raises(SslspecError, match="another run is at work")
    with working_copy("gs://b/run", writes=True), refused, working_copy("gs://b/run", writes=True):
        pass
    bucket.store("b/run/.lease", b"of a killed run")
    with working_copy("gs://b/run", writes=True):
        assert bucket.objects["b/run/.lease"] != b"of a killed run"


def test_a_run_that_loses_its_lease_stops_and_keeps_its_files(bucket):
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)  # as in the launcher
    try:
        with (
            pytest.raises(SslspecError, match="taken over") as caught,
            working_copy("gs://b/run", writes=True) as local,
        ):
            local.mkdir()
            (local / "config.json").write_text("precious")
            wait_for(lambda: "b/run/config.json" in bucket.objects)
            bucket.store = lambda name, content: bucket.objects.update({name: b"of another run"})  # at the next renewal
            wait_for(lambda: False)
    finally:
        signal.signal(signal.SIGTERM, handler)
    assert isinstance(caught.value.__cause__.__context__, KeyboardInterrupt)
    assert bucket.objects["b/run/.lease"] == b"of another run"
    assert Path(re.search(r"kept in (.*)", str(caught.value))[1], "config.json").read_text() == "precious"


def test_an_object_with_gzip_encoding_arrives_whole_and_only_once(monkeypatch):
    from gcsfs.core import GCSFileSystem

    content, downloads = b"-90.0, " * 5000, []
    stored = gzip.compress(content)
    listed = {
        "name": "data/a.csv",
        "size": len(stored),
        "updated": "2026-01-01T00:00:00.123Z",
        "kind": "storage#object",
    }

    class Service(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            media = "alt=media" in self.path
            downloads.extend([self.path] * media)
            self.send_response(200)
            self.send_header(*(("Content-Encoding", "gzip") if media else ("Content-Type", "application/json")))
            self.end_headers()
            self.wfile.write(stored if media else json.dumps({"kind": "storage#objects", "items": [listed]}).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        client = GCSFileSystem(token="anon", endpoint_url=address, use_listings_cache=False)
        monkeypatch.setattr("sslspec.io.bucket.filesystem", lambda: client)
        copies = [(local_input("gs://b/data/*").parent / "a.csv").read_bytes() for _ in range(2)]
        server.shutdown()
    assert (copies, len(downloads)) == ([content] * 2, 1)


def test_what_cannot_be_uploaded_is_kept(bucket):
    offline = threading.Event()

    def fail(name):
        if offline.is_set():
            raise ConnectionError("no route")

    bucket.before_write = fail
    with pytest.raises(SslspecError, match="no route") as caught, working_copy("gs://b/run", writes=True) as local:
        offline.set()
        local.mkdir()
        (local / "config.json").write_text("precious")
    assert Path(re.search(r"kept in (.*)", str(caught.value))[1], "config.json").read_text() == "precious"


def test_a_folder_of_other_files_is_left_alone(bucket):
    bucket.store("b/photos/cat.jpg", b"cat")
    with pytest.raises(InputError, match="holds other files"), working_copy("gs://b/photos", writes=True):
        pass
    assert bucket.objects == {"b/photos/cat.jpg": b"cat"}
