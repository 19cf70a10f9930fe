import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests and the programs that they start never touch the user's dataset cache."""
    os.environ["SSLSPEC_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared_data():
    """The reference data, which is kept beside the checkout and is not part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def launch():
    """Run the launcher as a user would, and return the finished process."""

    def run(*words, check=True, env=None):
        command = [sys.executable, str(Path(__file__).resolve().parents[1] / "launch.py"), *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=600)
        assert not check or done.returncode == 0, done.stderr
        return done

    return run
