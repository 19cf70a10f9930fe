"""`catalogue.npz`: what a run keeps so that its outputs can be written again, with other names, without the input."""

import dataclasses
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic
from sslspec.results.assignments import Assignments
from sslspec.results.emitters import Emitter
from sslspec.results.events import Event
from sslspec.results.names import Names

STORE_FILE = "catalogue.npz"
_FORMAT = 2
_ABOUT = "about.json"


@dataclasses.dataclass(frozen=True, eq=False)
class Store:
    assignments: Assignments
    names: Names  # as the run gave them, before any edit in its own folder
    page: dict[str, Any]  # `clustering_page.page_content`
    emitters: list[Emitter] | None = None  # None where the run holds only tiles, and no transmissions.parquet
    events: list[Event] | None = None  # None but for a prediction by a model that has a baseline


def save_store(folder: Path, store: Store) -> None:
    fields = vars(store.assignments).copy()
    columns = fields.pop("columns")
    about = {
        "format": _FORMAT,
        "assignments": fields,
        "names": store.names.to_json(),
        "page": store.page,
        "emitters": store.emitters,
        "events": store.events,
    }
    with (
        open_atomic(folder / STORE_FILE) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_ABOUT, json.dumps(about), zipfile.ZIP_STORED)  # mostly deflated already
        for heading, column in columns.items():
            with archive.open(f"{heading}.npy", "w", force_zip64=True) as member:
                np.save(member, column, allow_pickle=False)


def load_store(folder: Path) -> Store:
    path = folder / STORE_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no finished clustering run: {STORE_FILE} is missing")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            about = json.loads(archive[_ABOUT])
            columns = {heading: archive[heading] for heading in archive.files if heading != _ABOUT}
        version = about["format"]
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError) as error:
        raise InputError(f"{path} is damaged ({error}); repeat the command that made it") from None
    if version > _FORMAT:
        raise InputError(f"{path} has format {version}, but this sslspec reads only up to {_FORMAT}; upgrade sslspec")
    return Store(
        Assignments(columns, **about["assignments"]),
        Names.from_json(about["names"]),
        about["page"],
        about.get("emitters"),
        about.get("events"),
    )
