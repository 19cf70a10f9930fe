"""The SGSSC paper's tables 1 (channels and transfers), 2 (series) and 3 (parameters and FLOPs), for every method.

    python -m benchmarks.comparison_tables --workdir runs/tables --series Wafer/ HAR/ --set train.steps=500

The tables are written to tables.md in the folder. The same command again resumes, and adding to it reuses what is done.
"""

import argparse
import itertools
import json
import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sslspec import jobs
from sslspec.configs.baseline import PRETRAINED, WITHOUT_PRETRAINING
from sslspec.errors import SslspecError
from sslspec.io.atomic import write_text
from sslspec.runs.config_files import load_config
from sslspec.simulate.channels import CHANNELS

METHODS = (*WITHOUT_PRETRAINING, *PRETRAINED, "sgssc")
COSTS = {
    "Encoder's parameters": "encoder_parameters",
    "With the method's heads": "parameters",
    "FLOPs to encode a signal": "encoder_flops",
    "FLOPs of its pretraining loss": "pretraining_flops",
    "Signals a second": "examples_per_second",
}
Runs = dict[str, dict[str, dict[str, Any]]]  # method -> column -> metrics


def run(method: str, overrides: dict[str, Any], folder: Path) -> dict[str, Any]:
    logging.getLogger("sslspec").info("%s", folder)
    jobs.run(load_config(method if method == "sgssc" else f"baseline:{method}", overrides), folder)
    return json.loads((folder / "metrics.json").read_bytes())


def run_channels(method: str, channels: Sequence[str], overrides: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Each channel alone, and then each one's encoder with each other one's labels."""
    found = {name: run(method, overrides | {"data.simulated_channel": name}, folder / name) for name in channels}
    for source, target in itertools.permutations(channels, 2):
        transfer = {"data.simulated_channel": target, "pretrained": folder / source, "train.epochs": 0}
        found[f"{source} → {target}"] = (
            found[target]
            if method in WITHOUT_PRETRAINING
            else run(method, overrides | transfer, folder / f"{source}_to_{target}")
        )
    return found


def markdown(title: str, rows: Iterable[Sequence[str]]) -> str:
    header, *body = rows
    lines = (f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])
    return f"## {title}\n\n" + "\n".join(lines) + "\n"


def accuracy_table(title: str, runs: Runs) -> str:
    """As in the paper, SGSSC alone has the attention probe, and SGSSC* is its linear one."""
    rows = []
    for method, columns in runs.items():
        kinds = (
            {"linear": "SGSSC*", "attention": "SGSSC"} if method == "sgssc" else {"linear": method, "finetune": method}
        )
        for kind, name in kinds.items():
            cells = {
                f"{column}, {result['labels']} labels": f"{result['accuracy']:.3f} ± {result['accuracy_std']:.3f}"
                for column, metrics in columns.items()
                for result in metrics.get("results", ())
                if result["classifier"] == kind
            }
            rows += [{"Method": name} | cells] if cells else []
    return markdown(title, [list(rows[0]), *(list(row.values()) for row in rows)]) if rows else ""


def cost_table(runs: Runs) -> str:
    firsts = {method: next(iter(columns.values())) for method, columns in runs.items() if columns}
    rows = [
        [method, *(f"{m[key]:,.0f}" if m.get(key) else "" for key in COSTS.values())] for method, m in firsts.items()
    ]
    return markdown("Table 3: costs", [["Method", *COSTS], *rows])


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workdir", type=Path, required=True)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--channels", nargs="*", choices=CHANNELS, default=list(CHANNELS), help="of the simulator")
    parser.add_argument("--series", nargs="*", type=Path, default=[], help="fully labelled files or folders")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE", help="settings of every run")
    arguments = parser.parse_args(words)
    overrides = dict(setting.partition("=")[::2] for setting in arguments.set)
    if len({path.stem for path in arguments.series}) < len(arguments.series):
        parser.error("the sets of --series need different names")
    radio, series = {}, {}
    for method in arguments.methods:
        folder = arguments.workdir / method
        radio[method] = run_channels(method, arguments.channels, overrides, folder)
        series[method] = {
            path.stem: run(method, overrides | {"data.path": path}, folder / "series" / path.stem)
            for path in arguments.series
        }
        tables = [
            accuracy_table("Table 1: accuracy on simulated frames", radio),
            accuracy_table("Table 2: accuracy on series", series),
            cost_table(radio if arguments.channels else series),
        ]
        write_text(arguments.workdir / "tables.md", "\n".join(filter(None, tables)))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("sslspec").setLevel(logging.INFO)
    try:
        main()
    except SslspecError as error:
        sys.exit(str(error))
