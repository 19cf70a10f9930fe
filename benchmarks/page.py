"""The size and speed of the page for 100,000 transmissions, in headless Chromium without a GPU.

python -m benchmarks.page [FOLDER]     # a folder keeps the run, so that the next time only measures
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from sslspec import jobs
from sslspec.results.transmissions import TransmissionTable
from sslspec.runs.config_files import load_config

_CHANNELS, _BURSTS, _SPACING = 100, 1010, 20
_OFFLINE = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Each frame pans by a key, and the time is that from the key to the end of the page's drawing.
_PAN = """async () => {
  const canvas = document.querySelector("#waterfall canvas"), times = [];
  const press = key => canvas.dispatchEvent(new KeyboardEvent("keydown", { key }));
  press("+");
  for (let frame = 0; frame < 120; frame++) {
    press(frame % 2 ? "ArrowUp" : "ArrowDown");
    times.push(await new Promise(done => requestAnimationFrame(() => done(performance.now()))));
  }
  return times;
}"""


def write_band(path: Path) -> None:
    rng = np.random.default_rng(0)
    power = rng.normal(-100, 1, (_BURSTS * 40, _CHANNELS * _SPACING)).astype(np.float32)
    for channel in range(_CHANNELS):
        left, width, level = channel * _SPACING + 6, rng.integers(3, 8), rng.uniform(12, 30)
        for top in np.arange(_BURSTS) * 40 + rng.integers(0, 12, _BURSTS):
            power[top : top + rng.integers(2, 5), left : left + width] += level + rng.normal()
    np.save(path, power)


def measure(folder: Path) -> None:
    if not (folder / "run").exists():
        write_band(folder / "band.npy")
        jobs.run(load_config("explore", {"data.path": str(folder / "band.npy")}), folder / "run")
    jobs.redraw(folder / "run")
    report = folder.absolute() / "run/report.html"
    print(f"{len(TransmissionTable.read(folder / 'run')):,} transmissions, {report.stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE)
        for _ in range(3):
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            clock = page.context.new_cdp_session(page)
            clock.send("Performance.enable", {"timeDomain": "threadTicks"})
            started = time.monotonic()
            page.goto(report.as_uri())
            page.wait_for_selector("body.ready")
            opened, opening_cpu = time.monotonic() - started, _main_thread_seconds(clock)
            frames = np.diff(page.evaluate(_PAN))
            frame_cpu = 1e3 * (_main_thread_seconds(clock) - opening_cpu) / len(frames)
            print(
                f"opens in {opened:.2f} s ({opening_cpu:.2f} s of its main thread); "
                f"a frame of panning takes {np.median(frames):.0f} ms ({frame_cpu:.0f} ms of it)"
            )
            page.close()


def _main_thread_seconds(clock) -> float:
    return next(one["value"] for one in clock.send("Performance.getMetrics")["metrics"] if one["name"] == "ThreadTime")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1] if sys.argv[1:] else scratch))
