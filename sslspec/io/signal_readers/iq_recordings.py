"""IQ recordings, with classes from SigMF annotations or from a folder per class."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.bucket import with_urls
from sslspec.io.labels import means_unknown
from sslspec.io.recording import Recording, Samples
from sslspec.io.recordings import load_recording, raw_iq, sigmf
from sslspec.io.recordings.formats import requested_suffix, suffixes_of
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.signals import Source

_UNLABELLED_FOLDERS = frozenset({"unlabelled", "unlabeled", "unknown", "unsorted"})
_ORGANISING_FOLDERS = frozenset({"labelled", "labeled", "train", "test"})


@dataclasses.dataclass(frozen=True, eq=False)
class IqFile:
    name: str
    recording: Recording
    folder_class: str  # empty if its folder names none
    annotations: list[sigmf.Annotation]  # those with a label

    @property
    def captures(self) -> list[Samples]:
        """Each run of samples without a pause or a retuning."""
        return [segment.samples for segment in self.recording.segments if segment.samples]

    @property
    def source(self) -> Source:
        return Source(self.name, True, self.captures[0].rate_hz, self)

    def annotated(self, samples: Samples) -> Iterator[tuple[int, int, sigmf.Annotation]]:
        """The annotations of one capture, each with its start and stop within that."""
        for annotation in self.annotations:
            start, stop = annotation.first_sample - samples.first_sample, annotation.stop_sample
            stop = samples.count * (start >= 0) if stop is None else stop - samples.first_sample
            if (start := max(start, 0)) < (stop := min(stop, samples.count)):
                yield start, stop, annotation

    def capture_at(self, sample: int) -> Samples:
        return next(part for part in reversed(self.captures) if part.first_sample <= sample)

    def read(self, first_sample: int, count: int) -> np.ndarray:
        """At most `count` complex samples from `first_sample` of the file."""
        samples = self.capture_at(first_sample)
        start = first_sample - samples.first_sample
        return np.nan_to_num(samples.read(start, min(start + count, samples.count)), posinf=0, neginf=0)


def iq_recordings_among(files: list[Path], format: str) -> dict[Path, str]:
    """Each with the suffix by which it is to be read."""
    return {
        file: suffix
        for file, suffix in suffixes_of(files, format).items()
        if suffix in (*raw_iq.ENCODINGS, ".wav", ".sigmf", sigmf.DATA) or sigmf.is_sigmf(sigmf.described_by(file))
    }


def open_iq_files(paths: dict[Path, str], root: Path, options: ReadOptions) -> list[IqFile]:
    """`root` is the folder whose subfolders name the classes."""
    opened = {}
    for path, suffix in {sigmf.described_by(path): suffix for path, suffix in paths.items()}.items():
        format = options.format if suffix == requested_suffix(options.format) else ""
        opened[path] = load_recording(
            path, fft_size=2, sample_rate_hz=options.sample_rate_hz, center_hz=options.center_hz, format=format
        )
        if not opened[path].captures:
            raise InputError(f"{path} is a waterfall ({opened[path].format}), not signals; it is for --config=explore")
    data_files = {file for path, recording in opened.items() for file in recording.files if file != path}
    # An export's labels go with its samples, so the recording beside it would only repeat them.
    exports = {path.with_suffix("") for path in opened if sigmf.is_export(path)}
    data_files |= {path for path in opened if path.suffix != sigmf.META and path.with_suffix("") in exports}
    return [
        IqFile(with_urls(str(path)), recording, _folder_class(path, root), _labelled_annotations(path))
        for path, recording in opened.items()
        if path not in data_files
    ]


def _labelled_annotations(path: Path) -> list[sigmf.Annotation]:
    annotations = sigmf.annotations_of(path, sigmf.read_metadata(path)) if sigmf.is_sigmf(path) else []
    return [annotation for annotation in annotations if not means_unknown(annotation.label)]


def _folder_class(path: Path, root: Path) -> str:
    folders = path.parent.relative_to(root).parts if path.is_relative_to(root) else ()
    if any(folder.lower().strip("_") in _UNLABELLED_FOLDERS for folder in folders):
        return ""
    return next((folder for folder in folders if folder.lower() not in _ORGANISING_FOLDERS), "")
