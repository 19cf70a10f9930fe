import importlib

from benchmarks import run
from benchmarks.case import Case


def test_a_ratio_is_against_the_fastest_peer_that_ran():
    case = Case("Work", "tiles", 10, None, {"slow": None, "quick": None}, {"tuned": None}, {"compiled": None}, flops=50)
    seconds = {"sslspec": 1, "slow": 5, "quick": 2, "tuned": 0.5}
    results = {name: {"seconds": value, "note": ""} for name, value in seconds.items()}
    cells = ["Work", "tiles/s", "10", "slow: 2; quick: 5", "2.00×", "tuned: 20", "0.50×", "25%"]
    assert run.row(case, results, peak_flops=200) == cells


def test_every_subject_has_cases_with_peers():
    for subject in run.SUBJECTS:
        cases = importlib.import_module(f"benchmarks.{subject}").CASES
        assert cases and all(case.peers for case in cases)
