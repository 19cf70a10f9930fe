import dataclasses
import datetime as dt
import json

import h5py
import numpy as np
import pytest
from sklearn import metrics

from sslspec.evaluation.detection import detection_scores, naming_scores, tile_truth
from sslspec.io.box_files import load_boxes
from sslspec.io.boxes import Boxes
from sslspec.io.recordings import load_recording
from sslspec.io.tiles import TileGrid
from sslspec.runs.clustering import outputs
from sslspec.runs.clustering.scores import evaluate
from tests.report.toy_run import catalogue_of, noise, recording, segment


@pytest.mark.parametrize("seed", range(3))
def test_scores_are_scikit_learns_on_boxes_painted_pixel_by_pixel(seed):
    rng, blank = np.random.default_rng(seed), np.zeros((1500, 600), np.float32)
    grid = TileGrid(recording(segment(blank[:700], "a"), segment(blank[700:], "a", first_row=700), segment(blank, "b")))
    top, left, kind = rng.integers(1500, size=40), rng.integers(600, size=40), rng.integers(3, size=40)
    bottom, right = top + rng.integers(1, 150, 40), left + rng.integers(1, 9, 40)
    stretches = np.array([[600, 1400], [0, 200], [200, 300], [700, 800]])
    truth = tile_truth(grid, Boxes(np.full(40, "a"), top, bottom, left, right, kind.astype(str), {"a": stretches}))

    painted, seen = np.zeros((3, 1500, 600), int), np.zeros(1500, bool)
    for box in range(40):
        painted[kind[box], top[box] : bottom[box], left[box] : right[box]] += 1
    for start, stop in stretches:
        seen[start:stop] = True
    places = list(zip(grid.row_start, grid.row_stop, grid.bin_start, grid.bin_stop, strict=True))
    area = np.array([painted[:, a:b, c:d].sum((1, 2)) for a, b, c, d in places])
    labelled = np.array([seen[a:b].all() for a, b, _, _ in places]) & (grid.segment < 2)
    active, occupied, cluster = area.any(1), rng.random(len(grid)) < 0.5, rng.integers(6, size=len(grid))
    expected = metrics.precision_recall_fscore_support(active[labelled], occupied[labelled], average="binary")[:3]
    assert tuple(detection_scores(truth, occupied).values()) == pytest.approx(expected)

    scored = labelled & (~active | (((area > 0).sum(1) == 1) & (area.sum(1) >= 30)))
    classes, cluster = np.where(active, area.argmax(1) + 1, 0)[scored], np.where(occupied, area.argmax(1) + 6, cluster)
    named = [np.bincount(classes[cluster[scored] == number]).argmax() for number in cluster[scored]]
    assert naming_scores(truth, cluster) == pytest.approx(
        {
            "named_accuracy": metrics.balanced_accuracy_score(classes, named),
            "nmi": metrics.normalized_mutual_info_score(classes, cluster[scored]),
        }
    )


@pytest.mark.parametrize("name", ["sensor.jsonl", "sensor.h5"])
def test_logatec_labels_with_an_unlabelled_stretch_and_the_clock_two_hours_ahead(tmp_path, name):
    """Five rows of two tiles. S marks a signal, L an expert's label; nobody looked at row 2 or the end of row 4.

    row 0:  S L   .       hit
    row 1:  S     . L     false alarm, miss
    row 2:  S     S       left out
    row 3:  S L   S L     two hits by one label
    row 4:  S     . L     left out
    """
    power = noise(640, 256).round(1)
    for row, column in (0, 0), (1, 0), (2, 0), (2, 1), (4, 0):
        power[128 * row + 40 :, 128 * column + 40 :][:30, :20] = -70
    power[400:430, 110:140] = -70
    start = dt.datetime(2017, 6, 6, 12, tzinfo=dt.UTC).timestamp()
    stamps = [(dt.datetime(2017, 6, 6, 14) + dt.timedelta(seconds=row / 5)).isoformat() for row in range(640)]
    if name.endswith(".h5"):
        with h5py.File(tmp_path / name, "w") as file:
            file["rss"], file["timestamp"] = power, np.array(stamps, "S")
    else:
        rows = [{"Time": stamp, "Measurements": row} for stamp, row in zip(stamps, power.tolist(), strict=True)]
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))

    def label(first_row, last_row, first_bin, last_bin):
        times = {"StartTime": start + first_row / 5, "EndTime": start + last_row / 5}
        return repr({"StartChannel": first_bin, "EndChannel": last_bin} | times)

    blocks = [
        [f"{start} {start + 255 / 5}", label(40, 69, 40, 127), label(200, 210, 128, 130)],
        [f"{start + 384 / 5} {start + 560 / 5}", label(400, 429, 110, 139), label(520, 530, 200, 210)],
    ]
    (tmp_path / "labels.txt").write_text("\n\n".join(map("\n".join, blocks)))

    sensor = load_recording(tmp_path / name)
    catalogue = catalogue_of(sensor, [0] * 10, 1)
    names = outputs.automatic_names(catalogue)
    boxes = load_boxes(tmp_path / "labels.txt", sensor)
    scores = evaluate(catalogue, names, True, boxes)
    assert (scores["labelled_tiles"], scores["detection_f1"]) == (6, 0.75)
    assert scores["detection"].pop("always occupied") == {"precision": 4 / 6, "recall": 1, "f1": 0.8}
    assert list(scores["detection"].values()) == [{"precision": 0.75, "recall": 0.75, "f1": 0.75}] * 3
    assert "named_accuracy" not in scores
    assert "detection" not in evaluate(catalogue, names, True, dataclasses.replace(boxes, labelled={}))
