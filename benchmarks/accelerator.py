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
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import agreement, measure, run
from benchmarks.case import TINY_VARIABLE, Case

SUBJECTS = ("resnet", "sgssc_step", "kmeans", "input_path")
_SECONDS = 460
_PUBLISHED_FRAMES = 220_000 * 500  # that SGSSC's pretraining sees
_OTHER_LIBRARIES = ("scikit-learn", "faiss")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", default=os.environ.get("SSLSPEC_PEERS"), help="a Python that has PyTorch")
    parser.add_argument("--tiny", action="store_true", help="tiny models, to test this program; it runs no peer")
    parser.add_argument("--ours-in", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.ours_in:
        return _run_ours(arguments.ours_in)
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
        _run(deadline, sys.executable, "benchmarks.agreement", scratch / "cpu.npz", JAX_PLATFORMS="cpu")
        _run(deadline, sys.executable, "benchmarks.accelerator", "--ours-in", scratch)
        agrees = _print_checks(scratch)
        results = json.loads((scratch / "ours.json").read_bytes()) if (scratch / "ours.json").exists() else {}
        if arguments.peers:
            _run_peers(str(Path(arguments.peers).absolute()), results, scratch, deadline)
    _print_speeds(results)
    sys.exit(not agrees or len(results) < len(_cases()))


def _cases() -> list[tuple[str, int, Case]]:
    modules = {subject: importlib.import_module(f"benchmarks.{subject}") for subject in SUBJECTS}
    return [(subject, *numbered) for subject, module in modules.items() for numbered in enumerate(module.CASES)]


def _run_ours(scratch: Path) -> None:
    """In a process of its own, which gives the device's memory back before the peers start."""
    import jax

    import sslspec

    sslspec.tune_process()
    print(f"Devices: {jax.device_count()} × {jax.devices()[0].device_kind}, under JAX {jax.__version__}.\n", flush=True)
    np.savez(scratch / "device.npz", **agreement.results())
    results = {}
    for _, _, case in _cases():
        if case.prepare:
            case.prepare(scratch)
        results[case.title] = {"sslspec": measure.timed(case.ours(scratch))}
        (scratch / "ours.json").write_text(json.dumps(results))


def _run_peers(python: str, results: dict[str, Any], scratch: Path, deadline: float) -> None:
    """The likeliest to be PyTorch's best go first, so that the time limit cuts those that matter least."""
    for group in ("tuned_peers", "compiled_peers", "peers"):
        for subject, index, case in _cases():
            for name in getattr(case, group):
                if case.title not in results or name.startswith(_OTHER_LIBRARIES):
                    continue
                if output := _run(deadline, python, "benchmarks.measure", subject, index, name, scratch):
                    results[case.title][name] = json.loads(output.splitlines()[-1])
                else:
                    print(f"Not measured: {case.title}, {name}.")


def _run(deadline: float, python: str, module: str, *words: object, **variables: str) -> str:
    """The module's output, which is empty if it fails or time runs out. Only a peer's is kept from the terminal."""
    command, seconds = [python, "-m", module, *map(str, words)], deadline - time.monotonic()
    output = subprocess.PIPE if module == "benchmarks.measure" else None
    try:
        done = subprocess.run(
            command, cwd=run.ROOT, env=os.environ | variables, stdout=output, timeout=seconds, text=True
        )
    except subprocess.TimeoutExpired:
        return ""
    return "" if done.returncode else done.stdout or ""


def _print_checks(scratch: Path) -> bool:
    if not (scratch / "device.npz").exists() or not (scratch / "cpu.npz").exists():
        print("The results to compare were not computed.\n")
        return False
    checks = list(agreement.compare(np.load(scratch / "device.npz"), np.load(scratch / "cpu.npz")))
    verdicts = ["agrees" if check.difference <= check.limit else "DIFFERS" for check in checks]
    rows = [(c.title, f"{c.difference:.2g}", f"{c.limit:g}", word) for c, word in zip(checks, verdicts, strict=True)]
    _print_table(("Against the CPU", "Relative difference", "Limit", "Verdict"), rows)
    return "DIFFERS" not in verdicts


def _print_speeds(results: dict[str, Any]) -> None:
    measured = [case for _, _, case in _cases() if case.title in results]
    _print_table(run.COLUMNS[:-1], [run.row(case, results[case.title], np.inf)[:-1] for case in measured])
    for case in measured:
        if case.title == "SGSSC training step":
            minutes = _PUBLISHED_FRAMES / case.amount * results[case.title]["sslspec"]["seconds"] / 60
            print(f"At that rate, SGSSC's 500 epochs of 220,000 frames take {minutes:,.1f} minutes.")


def _print_table(columns: tuple[str, ...], rows: list) -> None:
    print(*map(run.line, [columns, ["---"] * len(columns), *rows]), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
