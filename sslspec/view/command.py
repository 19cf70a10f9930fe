"""Serve a run's folder until the user stops it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from socketserver import BaseServer

from sslspec.errors import InputError
from sslspec.runs.folder import read_record, where_it_started
from sslspec.view.server import Session, listening


def view(workdir: Path, port: int) -> list[str]:
    with serving(workdir, port) as (server, address), contextlib.suppress(KeyboardInterrupt):
        print(f"Open {address}\nEdits are saved in {workdir} as you make them. Ctrl+C ends this.", flush=True)
        server.serve_forever()
    return ["Stopped."]


@contextlib.contextmanager
def serving(workdir: Path, port: int = 0) -> Iterator[tuple[BaseServer, str]]:
    # The folder is changed once, here: the threads that answer share it.
    with where_it_started(workdir.absolute()) as folder, listening(_session(folder), port) as listener:
        yield listener


def _session(folder: Path) -> Session:
    record = read_record(folder)
    if record["command"] == "watch":
        from sslspec.view.watch import WatchSession

        return WatchSession(folder)
    if record["config"].get("job") == "clustering":
        from sslspec.view.catalogue import CatalogueSession

        return CatalogueSession(folder)
    if record["config"].get("job") == "classification":
        from sslspec.view.labelling import LabellingSession

        return LabellingSession(folder)
    raise InputError(f"{folder} holds neither a catalogue nor a classifier; open its report.html")
