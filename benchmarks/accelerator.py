"""Check this machine's accelerator against its CPU, and time both papers on it beside PyTorch, within 8 minutes.

    python3 -m venv ../peers && ../peers/bin/pip install torch    # optional
    python -m benchmarks.accelerator --peers ../peers/bin/python

It needs no network and no data. The exit code is 1 if a result differs from the CPU's, or if ours did not finish.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import agreement, measure, run
from benchmarks.case import ACCELERATOR_VARIABLE, TINY_VARIABLE, Case

SUBJECTS = ("resnet", "sgssc_step", "kmeans", "input_path")
_SECONDS = 460
_PUBLISHED_FRAMES = 132_000 * 500  # SGSSC pretrains on 60% of its 220,000 frames
_OTHER_LIBRARIES = ("scikit-learn", "faiss")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", default=os.environ.get("SSLSPEC_PEERS"), help="a Python that has PyTorch")
    parser.add_argument("--tiny", action="store_true", help="tiny models, to test this program; it runs no peer")
    parser.add_argument("--ours-in", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--peers-in", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.ours_in:
        return _run_ours(arguments.ours_in)
    if arguments.peers_in:
        return _run_peers(arguments.peers_in)
    if arguments.peers and not Path(arguments.peers).is_file():
        parser.error(f"there is no Python at {arguments.peers}")
    if arguments.tiny:
        os.execve(
            sys.executable,
            [sys.executable, "-m", __spec__.name],
            os.environ | {TINY_VARIABLE: "1", "SSLSPEC_PEERS": ""},
        )
    deadline = time.monotonic() + _SECONDS
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        # Nothing is timed yet, so the two may work side by side.
        on_cpu = _start(sys.executable, "benchmarks.agreement", scratch / "cpu.npz", JAX_PLATFORMS="cpu")
        _finish(deadline, _start(sys.executable, "benchmarks.agreement", scratch / "device.npz"), on_cpu)
        agrees = _print_checks(scratch)
        if (scratch / "device.npz").exists() and np.load(scratch / "device.npz")["backend"] != "cpu":
            os.environ[ACCELERATOR_VARIABLE] = "1"
        _finish(deadline, _start(sys.executable, __spec__.name, "--ours-in", scratch))
        if arguments.peers:
            _finish(deadline, _start(str(Path(arguments.peers).absolute()), __spec__.name, "--peers-in", scratch))
        results = _results(scratch)
    _print_speeds(results, with_peers=bool(arguments.peers))
    sys.exit(not agrees or len(results) < len(_cases()))


def _cases() -> list[Case]:
    return [case for subject in SUBJECTS for case in importlib.import_module(f"benchmarks.{subject}").CASES]


def _results(scratch: Path) -> dict[str, dict[str, Any]]:
    """By case and contender."""
    results: dict[str, dict[str, Any]] = {}
    for path in sorted(scratch.glob("*.json")):
        title, contender, result = json.loads(path.read_bytes())
        results.setdefault(title, {})[contender] = result
    return results


def _time(case: Case, contender: str, scratch: Path) -> None:
    """Each result is kept as it comes, since the deadline may end this process."""
    (scratch / "result").write_text(
        json.dumps([case.title, contender, measure.timed(case.contenders[contender](scratch))])
    )
    (scratch / "result").rename(scratch / f"{time.monotonic_ns()}.json")


def _run_ours(scratch: Path) -> None:
    """In a process of its own, which gives the device's memory back before the peers start."""
    import sslspec

    sslspec.tune_process()
    for case in _cases():
        if case.prepare:
            case.prepare(scratch)
        _time(case, "sslspec", scratch)


def _run_peers(scratch: Path) -> None:
    """All in one process, which spares each the imports and cuDNN's trials. Those that compile come last."""
    measured = _results(scratch)
    for group in ("tuned_peers", "peers", "compiled_peers"):
        for case in _cases():
            for name in getattr(case, group):
                if case.title in measured and not name.startswith(_OTHER_LIBRARIES):
                    try:
                        _time(case, name, scratch)
                    except Exception:  # such as a compiler that this machine lacks
                        traceback.print_exc(limit=-3)


def _start(python: str, module: str, *words: object, **variables: str) -> subprocess.Popen:
    return subprocess.Popen([python, "-m", module, *map(str, words)], cwd=run.ROOT, env=os.environ | variables)


def _finish(deadline: float, *processes: subprocess.Popen) -> None:
    for process in processes:
        try:
            process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _print_checks(scratch: Path) -> bool:
    if not (scratch / "device.npz").exists() or not (scratch / "cpu.npz").exists():
        print("The results to compare were not computed.\n")
        return False
    found = np.load(scratch / "device.npz")
    print(f"Devices: {found['devices']}.\n")
    checks = list(agreement.compare(found, np.load(scratch / "cpu.npz")))
    verdicts = ["agrees" if check.difference <= check.limit else "DIFFERS" for check in checks]
    rows = [(c.title, f"{c.difference:.2g}", f"{c.limit:g}", word) for c, word in zip(checks, verdicts, strict=True)]
    _print_table(("Against the CPU", "Relative difference", "Limit", "Verdict"), rows)
    return "DIFFERS" not in verdicts


def _print_speeds(results: dict[str, Any], *, with_peers: bool) -> None:
    measured = [case for case in _cases() if case.title in results]
    _print_table(run.COLUMNS[:-1], [run.row(case, results[case.title], np.inf)[:-1] for case in measured])
    for case in measured:
        for name in case.contenders if with_peers else ():
            if name not in results[case.title] and not name.startswith(_OTHER_LIBRARIES):
                print(f"Not measured: {case.title}, {name}.")
        if case.title == "SGSSC training step":
            minutes = _PUBLISHED_FRAMES / case.amount * results[case.title]["sslspec"]["seconds"] / 60
            print(f"At that rate, SGSSC's 500 epochs of 132,000 frames take {minutes:,.1f} minutes.")


def _print_table(columns: tuple[str, ...], rows: list) -> None:
    print(*map(run.line, [columns, ["---"] * len(columns), *rows]), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
