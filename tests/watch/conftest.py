import pytest

from sslspec import jobs
from sslspec.runs.config_files import load_config
from sslspec.simulate import iq_site
from tests.watch.sites import IQ_NAME, IQ_RATE_HZ, SITE, TUESDAY, name_emitter


@pytest.fixture(scope="session")
def roof(tmp_path_factory):
    """A run on two usual hours of sweeps, with its first station named. `tuesday.csv` beside it has five changes."""
    folder = tmp_path_factory.mktemp("roof")
    with (folder / "monday.csv").open("w") as file:
        for first, power_db in SITE.chunks(0, 720):
            file.writelines(SITE.lines(first, power_db))
    (folder / "tuesday.csv").write_text("".join(SITE.lines(TUESDAY, SITE.changed(TUESDAY)[0])))
    jobs.run(load_config("explore", {"data.path": str(folder / "monday.csv")}), folder / "run")
    name_emitter(folder / "run", SITE.emitters_hz[0], "Radio Ö")
    return folder / "run"


@pytest.fixture(scope="session")
def shed(tmp_path_factory):
    """A run on the IQ of two sensors and a carrier. The recording beside it has five changes."""
    folder = tmp_path_factory.mktemp("shed")
    usual = folder / f"usual_{IQ_NAME}"
    usual.write_bytes(b"".join(iq_site.as_cu8(iq_site.usual_schedule(12), 12, IQ_RATE_HZ, 0)))
    (folder / IQ_NAME).write_bytes(b"".join(iq_site.as_cu8(iq_site.changed_schedule(12)[0], 12, IQ_RATE_HZ, 1)))
    jobs.run(load_config("explore", {"data.path": str(usual)}), folder / "run")
    return folder / "run"
