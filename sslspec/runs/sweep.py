"""Run a config over a grid of settings, and gather the results in one table and one page."""

import itertools
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ml_collections import ConfigDict

from sslspec.errors import InputError, Interrupted, SslspecError
from sslspec.io.atomic import write_text
from sslspec.io.fingerprint import fingerprint
from sslspec.runs.config_files import load_config, split_variant
from sslspec.runs.folder import flatten, locked
from sslspec.runs.score_tables import sweep_table

type Job = Callable[[ConfigDict, Path, Path], list[str]]  # from a config, its folder and that of shared encoders

MAX_CELLS = 10_000
_logger = logging.getLogger(__name__)


def parse_grid(axes: Sequence[str]) -> dict[str, list[str]]:
    """Axes such as `cluster.k=5,10,23` or `cluster.k=2..30`. The keys `config` and `variant` vary the config itself."""
    grid: dict[str, list[str]] = {}
    cells = 1
    for axis in axes:
        key, _, text = axis.removeprefix("config.").partition("=")
        if not text or key in grid:
            raise InputError(f"--grid={axis} should name a new key and its values, as in --grid=cluster.k=5,10,23")
        first, dots, last = text.partition("..")
        ranged = dots and first.isdecimal() and last.isdecimal()
        values = range(int(first), int(last) + 1) if ranged else dict.fromkeys(text.split(","))
        cells *= len(values)
        if not 0 < cells <= MAX_CELLS:
            raise InputError(f"the grid has {cells:,} cells, and the limits are 1 and {MAX_CELLS:,}")
        grid[key] = [str(value) for value in values]
    return grid


def sweep(
    job: Job, reference: str, overrides: Mapping[str, Any], grid: Mapping[str, list[str]], workdir: Path
) -> list[str]:
    """Run every cell that has not finished. A failed cell is recorded, and tried again by the next sweep."""
    cells = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    configs = [cell_config(reference, overrides, cell) for cell in cells]  # a typo is refused before any work
    if (workdir / "config.json").exists():
        raise InputError(f"{workdir} holds a single run; choose another --workdir")
    if not (workdir / "cells").is_dir() and any(workdir.glob("[!.]*")):
        raise InputError(f"{workdir} holds other files; choose a new or empty --workdir")
    (workdir / "cells").mkdir(parents=True, exist_ok=True)
    rows = []
    with locked(workdir):
        for number, (cell, config) in enumerate(zip(cells, configs, strict=True), 1):
            _logger.info("Cell %d of %d: %s", number, len(cells), ", ".join(map("=".join, cell.items())))
            rows.append(cell | _run_cell(job, config, workdir / "cells" / _folder_name(cell), workdir / "encoders"))
        _write(workdir, rows, list(grid))
    failed = [row for row in rows if "error" in row]
    where = f"{workdir / 'sweep.csv'} and {workdir / 'sweep.html'}"
    if failed:
        raise SslspecError(f"{len(failed)} of {len(rows)} cells failed ({failed[0]['error']}); the rest are in {where}")
    return [*sweep_table(rows, list(grid)), f"All {len(rows)} cells are finished.", f"Open {where}."]


def cell_config(reference: str, overrides: Mapping[str, Any], cell: Mapping[str, str]) -> ConfigDict:
    reference = cell.get("config", reference)
    if "variant" in cell:
        reference = f"{split_variant(reference)[0]}:{cell['variant']}"
    return load_config(reference, {**overrides, **{k: v for k, v in cell.items() if k not in ("config", "variant")}})


def _folder_name(cell: Mapping[str, str]) -> str:
    name = ",".join(f"{key}={quote(value, safe='')}" for key, value in cell.items())
    return name if len(name) <= 200 else f"{name[:170]}-{fingerprint(name)}"


def _run_cell(job: Job, config: ConfigDict, folder: Path, encoders: Path) -> dict[str, Any]:
    try:
        job(config, folder, encoders)
    except Interrupted:
        raise
    except Exception as error:  # whatever ends one cell must not end the others
        message = str(error) if isinstance(error, SslspecError) else repr(error)
        _logger.warning("The cell failed: %s", message)
        return {"error": message}
    metrics = flatten(json.loads((folder / "metrics.json").read_bytes()))
    return {key: value for key, value in metrics.items() if isinstance(value, int | float)}


def _write(workdir: Path, rows: list[dict[str, Any]], keys: list[str]) -> None:
    from sslspec.io.tables import write_table
    from sslspec.report import sweep_page

    columns = dict.fromkeys(column for row in rows for column in row)
    write_table(workdir / "sweep.csv", {column: [row.get(column) for row in rows] for column in columns})
    write_text(workdir / "sweep.html", sweep_page.render(rows, keys))
