"""Raw IQ, as it arrives, in blocks of whole rows."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sslspec.io.captures import Capture, Encoding
from sslspec.io.live.blocks import Block, Chunk, Gap
from sslspec.io.recordings.calibration import calibrated_capture
from sslspec.io.recordings.file_names import from_name
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.recordings.spectrogram import default_fft_size, waterfall_segments

STALL_SECONDS = 5.0
_ENDLESS = 1 << 62
_BEHIND_SECONDS = 0.2
_MOST_DRIFT = 2e-4  # of a cheap receiver's crystal


class IqDecoder:
    """A file's samples are timed as by `load_recording`, and a pipe's by the clock when they begin to come."""

    stall_seconds = STALL_SECONDS

    def __init__(self, path: Path, encoding: Encoding, options: ReadOptions, offset: int = 0) -> None:
        named = from_name(path, options.timezone)
        whole = Capture(str(path), lambda *_: np.zeros(0), encoding, 0, _ENDLESS, *named)
        self._whole, self._average = calibrated_capture(whole, options), options.average
        self._fft_size = options.fft_size or default_fft_size([self._whole], options.average)
        self._row_bytes = self._fft_size * options.average * encoding.sample_bytes
        self.bytes_per_second = (self._whole.rate_hz or 0.0) * encoding.sample_bytes
        self._rest, self._offset, self._continues = b"", offset, False  # `_rest` starts at `_offset`
        self._epoch, self._arrival = self._whole.start_time, 0.0  # when byte 0 was taken, and the last chunk came

    def feed(self, chunk: Chunk) -> Iterator[Block | Gap]:
        content, end = chunk.content, chunk.offset + len(chunk.content)
        if chunk.arrival is not None:
            self._set_clock(chunk.arrival, end, len(content))
        if chunk.offset > self._offset + len(self._rest):
            resumed = chunk.offset + -chunk.offset % self._row_bytes
            seconds = (resumed - self._offset) / self.bytes_per_second
            yield Gap("dropped", self._whole.source, self._time_of(self._offset) or 0.0, seconds)
            self._rest, self._offset, self._continues = b"", resumed, False
        content = self._rest + content[max(self._offset - chunk.offset, 0) :]
        size = len(content) - len(content) % self._row_bytes
        self._rest = content[size:]
        if size:
            yield self._block(content, size, chunk.waiting)

    def flush(self) -> Iterator[Block | Gap]:
        """Samples after the last whole row belong to no row."""
        return iter(())

    def _block(self, content: bytes, size: int, waiting: int) -> Block:
        sample_bytes = self._whole.encoding.sample_bytes
        capture = dataclasses.replace(
            self._whole,
            read_values=lambda offset, dtype, count: np.frombuffer(content, dtype, count, offset).copy(),
            count=size // sample_bytes,
            first_sample=self._offset // sample_bytes,
            start_time=self._time_of(self._offset),
        )
        (segment,) = waterfall_segments([capture], self._fft_size, self._average)
        segment = dataclasses.replace(segment, first_row=self._offset // self._row_bytes)
        continues, self._continues, self._offset = self._continues, True, self._offset + size
        behind = waiting >= max(2 * self._row_bytes, _BEHIND_SECONDS * self.bytes_per_second)
        return Block(segment, continues, self._offset, behind=behind)

    def _time_of(self, offset: int) -> float | None:
        return (
            None if self._epoch is None or not self.bytes_per_second else self._epoch + offset / self.bytes_per_second
        )

    def _set_clock(self, arrival: float, end: int, size: int) -> None:
        """At the start, and after a stall that the samples since then do not make up for. Else it follows slowly."""
        epoch = arrival - end / self.bytes_per_second
        stalled = arrival - self._arrival > STALL_SECONDS and epoch > (self._epoch or 0.0) + STALL_SECONDS / 2
        if self._epoch is None or not self._arrival or stalled:
            self._epoch, self._continues = epoch, False
        else:
            most = _MOST_DRIFT * size / self.bytes_per_second
            self._epoch += min(max(epoch - self._epoch, -most), most)
        self._arrival = arrival
