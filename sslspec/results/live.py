"""`live.npz`: what a watch has heard so far, and its latest rows, for the page."""

import dataclasses
import json
import zipfile
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic
from sslspec.results.emitters import Emitter
from sslspec.results.events import Event
from sslspec.results.names import Names

LIVE_FILE = "live.npz"
_ARRAYS = ("power_db", "times", "places")


@dataclasses.dataclass(frozen=True, eq=False)
class Live:
    names: Names  # before any edit in the watch's own folder
    emitters: list[Emitter]
    events: list[Event]  # the latest
    timezone: str
    title: str
    power_db: np.ndarray  # (rows, bins) a sweep or a fifth of a second each, and the highest of neighbouring bins
    times: np.ndarray  # (rows,)
    places: np.ndarray  # (bins,) in the unit of `Transmission.place`
    in_hz: bool
    dated: bool


def save_live(folder: Path, live: Live) -> None:
    about = {key: value for key, value in vars(live).items() if key not in _ARRAYS} | {"names": live.names.to_json()}
    with open_atomic(folder / LIVE_FILE) as file:
        text = np.frombuffer(json.dumps(about).encode(), np.uint8)
        np.savez(file, about=text, power_db=live.power_db.astype(np.float16), times=live.times, places=live.places)


def load_live(folder: Path) -> Live:
    try:
        with np.load(folder / LIVE_FILE) as file:
            about, arrays = json.loads(file["about"].tobytes()), {key: file[key].astype(float) for key in _ARRAYS}
    except FileNotFoundError:
        raise InputError(f"the watch in {folder} has heard nothing yet, or is still learning") from None
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise InputError(f"{folder / LIVE_FILE} is damaged ({error}); the watch writes it again") from None
    return Live(**about | arrays | {"names": Names.from_json(about["names"])})
