import datetime as dt
import json

import numpy as np
import pytest

from sslspec import InputError, load_recording
from sslspec.evaluation.detection import detection_scores, tile_truth
from sslspec.io.box_files import load_boxes
from sslspec.io.tiles import TileGrid

MIDNIGHT = dt.datetime.fromisoformat("2017-06-06T00:00:00+02:00").timestamp()


def places(boxes):
    return np.stack([boxes.row_start, boxes.row_stop, boxes.bin_start, boxes.bin_stop], 1).tolist()


def written(path, content):
    path.write_text(content)
    return path


@pytest.fixture
def logatec(tmp_path):
    """Three rows of two tiles, at five rows a second. The middle row of tiles is not labelled."""
    stamps = [(dt.datetime(2017, 6, 6) + dt.timedelta(seconds=row / 5)).isoformat() for row in range(384)]
    rows = [json.dumps({"Time": stamp, "Measurements": [-120] * 256}) for stamp in stamps]

    def label(first_row, last_row, first_bin, last_bin):
        times = {"StartTime": MIDNIGHT + first_row / 5, "EndTime": MIDNIGHT + last_row / 5}
        return str({"StartChannel": first_bin, "EndChannel": last_bin} | times)

    labels = [f"{MIDNIGHT} {MIDNIGHT + 127 / 5}", label(10, 19, 100, 128), "", f"{MIDNIGHT + 50} {MIDNIGHT + 80}"]
    labels += [label(300, 300, 5, 127), ""]
    return written(tmp_path / "ws", "\n".join(rows)), written(tmp_path / "labels", "\n".join(labels))


def test_expert_labels_give_the_f1_worked_out_by_hand(logatec):
    recording = load_recording(logatec[0])
    boxes = load_boxes(logatec[1], recording)
    assert places(boxes) == [[10, 20, 100, 129], [300, 301, 5, 128]]
    assert boxes.labelled[str(logatec[0])].tolist() == [[0, 128], [250, 384]]
    # Of the four labelled tiles three are active. Calling all occupied gives 3 hits, 1 false alarm and no miss.
    scores = detection_scores(tile_truth(TileGrid(recording), boxes), np.ones(6, bool))
    assert scores["f1"] == pytest.approx(6 / 7)


def test_expert_labels_in_the_wrong_zone_are_refused(logatec):
    with pytest.raises(InputError, match=r"no box that lies in the recording.*timezone"):
        load_boxes(logatec[1], load_recording(logatec[0], timezone="UTC"))


def test_a_broken_expert_label_names_its_line(logatec):
    written(logatec[1], logatec[1].read_text().replace("'EndChannel': 127", "'EndChannel': open('x')"))
    with pytest.raises(InputError, match="line 5"):
        load_boxes(logatec[1], load_recording(logatec[0]))


@pytest.fixture
def captures(tmp_path):
    """Two files of 100 rows, each of 1 ms and 128 bins of 1 kHz."""
    for name in "a", "b":
        (tmp_path / f"{name}_433M_128k.cu8").write_bytes(bytes(2 * 128 * 100))
    return tmp_path


@pytest.mark.parametrize(
    "table",
    [
        "kind,row_start,row_stop,bin_start,bin_stop\ndoor,10,20,64,70\n",
        "Boxes\n\nBin start;Bin stop;Row start;Row stop;Label\n64;70;10,0;20,0;door\n",
        "name;time_start;time_stop;freq_low_hz;freq_high_hz\ndoor;0,01;0,02;432999500;433005500\n",
        "name,row_start,row_stop,bin_start,bin_stop,time_start,time_stop,freq_low_hz,freq_high_hz\n"
        "door,20,40,32,35,0.01,0.02,432999500,433005500\n",  # exported with another FFT size
    ],
)
def test_tables_by_rows_or_by_time(captures, table):
    boxes = load_boxes(written(captures / "boxes.csv", table), load_recording(captures / "a_433M_128k.cu8"))
    assert (places(boxes), boxes.kind.tolist()) == ([[10, 20, 64, 70]], ["door"])


def test_dated_boxes_use_the_recordings_zone_unless_they_state_one(logatec, tmp_path):
    table = "time_start,time_stop\n2017-06-06 00:00:02,2017-06-05T22:00:04Z\n"
    assert places(load_boxes(written(tmp_path / "b.csv", table), load_recording(logatec[0]))) == [[10, 20, 0, 256]]


def test_files_that_a_table_does_not_name_are_unlabelled(captures, caplog):
    recording = load_recording(captures)
    table = "source,row_start,row_stop\nC:\\old\\b_433M_128k.cu8,1,2\nb_433M_128k.cu8,500,501\n"
    boxes = load_boxes(written(captures / "boxes.csv", table), recording)
    assert boxes.source.tolist() == list(boxes.labelled) == [str(captures / "b_433M_128k.cu8")]
    assert "1 of its 2 boxes lie outside" in caplog.text


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("row_start,row_stop\n1,2\n", "needs a column 'source'"),
        ("source,row_start,row_stop\na_433M_128k.cu8,2,2\n", "line 2: row_stop must be above"),
        ("source,row_start,row_stop\n", "no box"),
        ("source,row_start,row_stop\nother.cu8,1,2\n", "no box"),
        ("time_start,time_stop\n2024-01-01 10:00,2024-01-01 11:00\n", "dates or times that .* lacks"),
        ("x,y\n1,2\n", "needs a header"),
    ],
)
def test_a_table_that_does_not_fit_names_the_cause(captures, table, cause):
    with pytest.raises(InputError, match=cause):
        load_boxes(written(captures / "boxes.csv", table), load_recording(captures))


def test_sigmf_annotations(tmp_path):
    (tmp_path / "a.sigmf-data").write_bytes(bytes(2 * 128 * 100))
    edges = {"core:freq_lower_edge": 2e6 + 600, "core:freq_upper_edge": 2e6 + 3400}
    metadata = {
        "global": {"core:datatype": "ci8", "core:sample_rate": 128e3, "core:offset": 1000},
        "captures": [
            {"core:sample_start": 1000, "core:frequency": 1e6},
            {"core:sample_start": 1000 + 128 * 50, "core:frequency": 2e6},
        ],
        "annotations": [
            {"core:sample_start": 1000 + 128 * 40, "core:label": "open"},
            {"core:sample_start": 1000 + 128 * 60 + 5, "core:sample_count": 128, "core:label": "burst"} | edges,
        ],
    }
    path = written(tmp_path / "a.sigmf-meta", json.dumps(metadata))
    boxes = load_boxes(path, load_recording(path))
    assert (places(boxes), boxes.kind.tolist()) == ([[40, 50, 0, 128], [60, 62, 65, 68]], ["open", "burst"])


def test_reference_boxes(shared_data):
    path = shared_data / "waterfall.boxes.csv"
    boxes = load_boxes(path, load_recording(shared_data / "waterfall.h5"))
    assert places(boxes) == np.loadtxt(path, int, delimiter=",", skiprows=1, usecols=range(1, 5)).tolist()
