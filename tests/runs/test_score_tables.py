import numpy as np
from scipy import stats

from sslspec.runs.score_tables import protocol_table, sweep_table

VALUES = np.array([0.61, 0.64, 0.70])
EXPECTED = "0.650 ({:.3f} to {:.3f})".format(*stats.ttest_1samp(VALUES, 0).confidence_interval())


def test_intervals_over_draws_are_students():
    results = [{"classifier": "linear", "labels": 9, "accuracy": VALUES.mean(), "accuracy_std": VALUES.std()}]
    assert protocol_table({"draws": 3, "results": results})[1].endswith(EXPECTED)
    cell = {"seed": "0", "draws": 3, "accuracy_linear_at_9": VALUES.mean(), "accuracy_std_linear_at_9": VALUES.std()}
    assert sweep_table([cell], ["seed"])[:2] == ["accuracy_linear_at_9", EXPECTED]


def test_a_sweep_joins_its_seeds():
    cells = [
        {"cluster.k": k, "seed": str(seed), "clusters": int(k), "named_accuracy": value}
        for k in "25"
        for seed, value in enumerate(VALUES.tolist())
    ]
    _, *rows, note = sweep_table(cells, ["cluster.k", "seed"])
    assert [" ".join(row.split()) for row in rows] == [f"{k} {EXPECTED} {k}" for k in "25"]
    assert "seeds" in note
