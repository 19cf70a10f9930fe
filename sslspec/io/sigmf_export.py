"""An IQ recording with annotations, as SigMF pairs that inspectrum and IQEngine open.

Those two look only for a `.sigmf-data`, and know nothing of headers, channels or most datatypes. A file that is just
what they expect is linked; the samples of any other are copied out.
"""

import dataclasses
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic, write_json
from sslspec.io.captures import Capture
from sslspec.io.recording import Recording
from sslspec.io.recordings.sigmf import DATA, EXPORTED_BY, META, Annotation
from sslspec.io.sigmf_writer import Tuning, sigmf_metadata

_VIEWABLE = {"<f4": "cf32_le", "<i2": "ci16_le", "|i1": "ci8", "|u1": "cu8"}
_SAMPLES_PER_COPY = 1 << 20


@dataclasses.dataclass(frozen=True)
class _Pair:
    meta: Path
    metadata: dict[str, Any]
    captures: list[Capture]
    original: Path | None  # that the data file is a link to

    @property
    def data(self) -> Path:
        return self.meta.with_suffix(DATA)


class SigmfExport:
    """A planned export: `output` itself for one source, else a pair for each in a folder of that name.

    Args:
        annotations: By source; their samples count within it.
    """

    def __init__(self, recording: Recording, annotations: Mapping[str, Sequence[Annotation]], output: Path) -> None:
        by_source: dict[str, list[Capture]] = {}
        for capture in recording.captures:
            by_source.setdefault(capture.source, []).append(capture)
        stems = Counter(Path(source).stem for source in by_source)
        self._output, self._pairs = output, []
        for number, (source, captures) in enumerate(by_source.items()):
            stem, first = Path(source).stem, captures[0]
            name = f"{stem}{META}" if stems[stem] == 1 else f"{number}-{stem}{META}"
            meta = output if len(by_source) == 1 else output.with_suffix("") / name
            tunings = [Tuning(c.first_sample, c.center_hz, c.start_time, c.lost_samples) for c in captures]
            datatype = _viewable_datatype(first) or "cf32_le"
            metadata = sigmf_metadata(meta, datatype, first.rate_hz, tunings, annotations.get(source, ()), EXPORTED_BY)
            pair = _Pair(meta, metadata, captures, _file_of_only_samples(captures))
            if pair.original and os.path.lexists(pair.data) and pair.data.resolve() != pair.original:
                raise InputError(f"{pair.data} exists and is left as it is; choose another --output")
            self._pairs.append(pair)

    @property
    def files(self) -> list[Path]:
        """What `write` would replace. A link replaces nothing."""
        return [pair.meta for pair in self._pairs] + [pair.data for pair in self._pairs if not pair.original]

    def write(self) -> str:
        """Returns a line for the user."""
        for pair in self._pairs:
            if not pair.original:
                _copy_samples(pair.captures, pair.data)
            elif not pair.data.exists():
                pair.data.parent.mkdir(parents=True, exist_ok=True)
                pair.data.symlink_to(pair.original)
            write_json(pair.meta, pair.metadata)
        count, pairs = sum(len(pair.metadata["annotations"]) for pair in self._pairs), len(self._pairs)
        place = self._output if pairs == 1 else f"{pairs} {META} files in {self._output.with_suffix('')}"
        how = " or ".join(sorted({"linked" if pair.original else "copied" for pair in self._pairs}))
        return f"Wrote {count:,} annotations to {place}. The samples are {how} as {DATA}."


def _viewable_datatype(capture: Capture) -> str | None:
    encoding = capture.encoding
    return _VIEWABLE.get(encoding.component.str) if encoding.is_complex and encoding.channels == 1 else None


def _file_of_only_samples(captures: Sequence[Capture]) -> Path | None:
    last, size = captures[-1], captures[-1].encoding.sample_bytes
    if last.file is None or not _viewable_datatype(last) or last.offset != last.first_sample * size:
        return None
    return last.file.resolve() if last.file.stat().st_size == last.offset + last.count * size else None


def _copy_samples(captures: Sequence[Capture], path: Path) -> None:
    as_stored = _viewable_datatype(captures[0]) is not None
    with open_atomic(path) as file:
        for capture in captures:
            for start in range(0, capture.count, _SAMPLES_PER_COPY):
                stop = min(start + _SAMPLES_PER_COPY, capture.count)
                stored = capture.stored(start, stop)
                block = stored if as_stored else capture.encoding.decode(stored).astype("<c8")
                file.seek((capture.first_sample + start) * (block.nbytes // (stop - start)))
                file.write(block.data)
