import csv
import json

import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.kill_and_resume import LAUNCHER
from tests.training.processes import free_address, output_of, start

SHORT = "data.simulated_rows=512 cluster.k=3 cluster.components=2 train.batch_size=8 train.steps=1"
SMALL = "model.widths=4,8 model.blocks=1 cluster.restarts=4"


def test_two_hosts_of_two_devices_catalogue_as_one_device_does(launch, tmp_path):
    words = ["--config=deepcluster_rn", *(f"--config.{setting}" for setting in f"{SHORT} {SMALL}".split())]
    shared = [f"--workdir={tmp_path}/four", "--distributed", f"--coordinator={free_address()}", "--processes=2"]
    hosts = [start(LAUNCHER, *words, *shared, f"--process_id={index}", devices=2) for index in range(2)]
    first, second = map(output_of, hosts)
    assert "report.html" in first and "The first host writes the outputs" in second
    launch(*words, f"--workdir={tmp_path}/one")

    def outcome(run):
        with (run / "assignments.csv").open() as file:
            clusters = [row["cluster"] for row in csv.DictReader(file)]
        return clusters, json.loads((run / "metrics.json").read_text())["final_loss"]

    (clusters, loss), (expected_clusters, expected_loss) = outcome(tmp_path / "four"), outcome(tmp_path / "one")
    assert len(json.loads((tmp_path / "four/config.json").read_text())["devices"]) == 4
    assert loss == pytest.approx(expected_loss, rel=1e-3)
    assert adjusted_rand_score(clusters, expected_clusters) == 1
