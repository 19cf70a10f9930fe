import shutil

import pytest

from sslspec import jobs
from sslspec.runs.config_files import load_config
from tests.report.toy_site import write_sweep

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("no Chromium is on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def open_page(browser):
    """Open a file or an address and wait until it is drawn. A script's error or any other request fails the test."""
    contexts, problems = [], []

    def open_one(place, phone=False):
        screen = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
        own = place if isinstance(place, str) else place.as_uri()
        for context in contexts:
            context.close()
        contexts[:] = [browser.new_context(**(screen if phone else {"viewport": {"width": 1280, "height": 800}}))]
        page = contexts[0].new_page()
        page.set_default_timeout(120_000)  # a refit compiles, on a machine that may be busy
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
        page.on("request", lambda sent: None if sent.url.startswith((own, "blob:")) else problems.append(sent.url))
        page.goto(own)
        page.wait_for_selector("body.ready")
        return page

    yield open_one
    for context in contexts:
        context.close()
    assert not [problem for problem in problems if "ERR_CONNECTION" not in problem]  # of a server that has stopped


@pytest.fixture(scope="session")
def learnt_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    jobs.run(load_config("explore", {"data.path": str(write_sweep(folder / "monday.csv"))}), folder / "roof")
    return folder / "roof"


@pytest.fixture
def site(learnt_site, tmp_path):
    """A run on `toy_site.write_sweep`, to edit."""
    return shutil.copytree(learnt_site, tmp_path / "roof")
