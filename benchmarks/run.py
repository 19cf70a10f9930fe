"""Print sslspec's speed beside its peers' as a Markdown table, on whatever device each library finds.

    python3 -m venv ../peers && ../peers/bin/pip install torch scikit-learn faiss-cpu pandas
    python -m benchmarks.run --peers ../peers/bin/python

To add a row, put a `Case` in the `CASES` of a module here, and name the module in `SUBJECTS`.
"""

import argparse
import importlib
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.case import CPU_TIME_VARIABLE, Case

SUBJECTS = ("resnet", "sgssc_step", "kmeans", "sweep_csv")
ROOT = Path(__file__).resolve().parents[1]
COLUMNS = ("Work", "Unit", "sslspec", "Peer", "Ratio", "Peer's best setting", "Ratio", "Share of float32 peak")
_VERSIONS = (
    "import importlib.metadata as m, sys; "
    "print(*sorted({f'{d.name} {d.version}' for d in m.distributions() if d.name in sys.argv}), sep=', ')"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", default=os.environ.get("SSLSPEC_PEERS"), help="their Python; or $SSLSPEC_PEERS")
    parser.add_argument(
        "--only", action="append", choices=(*SUBJECTS, "input_path"), help="run this subject only; may be repeated"
    )
    parser.add_argument("--compile", action="store_true", help="also try torch.compile, which adds several minutes")
    parser.add_argument("--tuned", action="store_true", help="leave out the peers' defaults where they can be tuned")
    parser.add_argument("--shared", action="store_true", help="on a busy Linux machine: one core, by its CPU time")
    parser.add_argument("--turns", type=int, default=1, help="the contenders take turns, and the middle one counts")
    arguments = parser.parse_args()
    if arguments.shared:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        os.environ[CPU_TIME_VARIABLE] = "1"
    if arguments.peers and not Path(arguments.peers).is_file():
        parser.error(f"there is no Python at {arguments.peers}")
    peers = arguments.peers and str(Path(arguments.peers).absolute())

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        peak = _print_machine(peers, scratch)
        print(line(COLUMNS), line(["---"] * len(COLUMNS)), sep="\n")
        for subject in arguments.only or SUBJECTS:
            for index, case in enumerate(importlib.import_module(f"benchmarks.{subject}").CASES):
                if case.prepare:
                    case.prepare(scratch)
                left_out = {
                    *(() if arguments.compile else case.compiled_peers),
                    *(case.peers if arguments.tuned and case.tuned_peers else ()),
                }
                names = [name for name in case.contenders if name == "sslspec" or (peers and name not in left_out)]
                turns = [
                    _measure(sys.executable if name == "sslspec" else peers, subject, index, name, scratch)
                    for name in names * arguments.turns
                ]
                results = {
                    name: sorted(turns[place :: len(names)], key=lambda turn: turn["seconds"])[arguments.turns // 2]
                    for place, name in enumerate(names)
                }
                print(line(row(case, results, peak)), flush=True)


def row(case: Case, results: dict[str, dict[str, Any]], peak_flops: float) -> list[str]:
    """A case's cells. A ratio is our speed over that of the fastest peer in the cell before it."""

    def speed(name: str) -> str:
        rate, note = case.amount / results[name]["seconds"], results[name]["note"]
        return (f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}") + (f" ({note})" if note else "")

    ours = results["sslspec"]["seconds"]
    cells = [case.title, f"{case.unit}/s", speed("sslspec")]
    for group in (case.peers, {**case.tuned_peers, **case.compiled_peers}):
        names = [name for name in group if name in results]
        cells.append("; ".join(f"{name}: {speed(name)}" for name in names))
        cells.append(f"{min(results[name]['seconds'] for name in names) / ours:.2f}×" if names else "")
    return [*cells, f"{case.flops / ours / peak_flops:.0%}" if case.flops else ""]


def _print_machine(peers: str | None, scratch: Path) -> float:
    """Describe the machine and the libraries, and return the peak of float32 products in FLOP/s."""
    cpuinfo = Path("/proc/cpuinfo")
    found = re.search(
        r"cpu family\s*: (.*)\nmodel\s*: (.*)\nmodel name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else ""
    )
    cpu = found.expand(r"\3 (family \1, model \2)") if found else platform.processor() or platform.machine()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    print(f"CPU: {cpu}; cores: {cores}.", f"Ours: {_output(sys.executable, '-c', _VERSIONS, 'jax', 'flax')}.")
    if peers:
        print(f"Peers: {_output(peers, '-c', _VERSIONS, 'torch', 'scikit-learn', 'faiss-cpu', 'faiss-gpu', 'pandas')}.")
    peaks = []
    for index, case in enumerate(importlib.import_module("benchmarks.matmul_peak").CASES):
        result = _measure(sys.executable, "matmul_peak", index, "sslspec", scratch)
        peaks.append(case.flops / result["seconds"])
        print(f"{case.title} on {result['note']}: {peaks[-1] / 1e9:,.0f} GFLOP/s.")
    print()
    return peaks[0]


def _measure(python: str, subject: str, index: int, contender: str, scratch: Path) -> dict[str, Any]:
    output = _output(python, "-m", "benchmarks.measure", subject, str(index), contender, str(scratch))
    return json.loads(output.splitlines()[-1])


def _output(*command: str) -> str:
    process = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if process.returncode:
        sys.exit(f"this failed: {' '.join(command)}")
    return process.stdout.strip()


def line(cells: Any) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
