"""`iq/`: the samples of unknown transmissions as SigMF, within a budget."""

import collections
from pathlib import Path

from sslspec.activity.transmission import Transmission
from sslspec.io.recordings.sigmf import DATA, META
from sslspec.io.sigmf_writer import write_sigmf

IQ_FOLDER = "iq"
_DISK_BLOCK = 4096
_NAME = "emitter{:06d}_{:017.3f}"


class KeptIq:
    """When full, the emitter that takes most room loses its oldest but one: no chatter hides a rare one."""

    def __init__(self, folder: Path, budget_bytes: float) -> None:
        self._folder, self._budget = folder / IQ_FOLDER, budget_bytes
        self._sizes: dict[str, dict[Path, int]] = collections.defaultdict(dict)  # by emitter
        for data in sorted(self._folder.glob(f"emitter*_*{DATA}")):
            self._sizes[data.name.partition("_")[0]][data] = _on_disk(data.stat().st_size)

    def keep(self, found: Transmission, emitter: int, clock: float) -> None:
        """`clock` is that of its start, and with the emitter's number names its files."""
        if not found.baseband or (size := _on_disk(found.baseband.samples.nbytes)) > self._budget:
            return
        data = self._folder / (_NAME.format(emitter, clock).replace(".", "-") + DATA)
        own = self._sizes[data.name.partition("_")[0]]
        if data in own:
            return
        while (totals := {key: sum(sizes.values()) for key, sizes in self._sizes.items()}) and sum(
            totals.values()
        ) + size > self._budget:
            sizes = self._sizes[max(totals, key=totals.__getitem__)]
            del sizes[oldest := list(sizes)[:2][-1]]
            oldest.with_suffix(META).unlink(missing_ok=True)
            oldest.unlink(missing_ok=True)
        write_sigmf(
            data.with_suffix(META),
            found.baseband.samples,
            rate_hz=found.baseband.rate_hz if found.segment.row_seconds else None,
            center_hz=None if found.segment.frequencies_hz is None else found.centre_hz,
            start_time=found.time_start if found.segment.dated else None,
            label=f"emitter {emitter}",
        )
        own[data] = size


def _on_disk(data_bytes: int) -> int:
    """With the metadata, and in whole blocks."""
    return data_bytes + -data_bytes % _DISK_BLOCK + _DISK_BLOCK
