from benchmarks.kill_and_resume import survives_kills


def test_a_killed_run_resumes_to_the_same_assignments(tmp_path):
    finished, equal = survives_kills("explore", kills=3, scratch=tmp_path)
    assert equal == finished >= 2
