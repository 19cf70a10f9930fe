"""Cut narrow channels out of IQ samples by fast convolution. All channels share the FFTs of the wide band."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from sslspec.io.recording import Samples

HANN_BINS = 1.5  # the noise bandwidth of one bin of the waterfall
_BLOCKS_AT_ONCE = 8
_KEPT_SAMPLES = 1 << 22
_CLIPPED_SHARE = 1e-3
_INSPECTED_SAMPLES = 1 << 18
ASSUMED_RATE_HZ = 1e6  # where a file gives none; it only sets where durations fall on their scale


class Baseband(NamedTuple):
    """A transmission's samples, tuned to 0 Hz, from its start and with the pauses between its packets."""

    samples: np.ndarray  # complex64 (n,), scaled so that the noise of the recording's bins is about 1
    rate_hz: float
    bandwidth_hz: float  # of its core, down to about 13 dB below the peak
    noise_power: float  # the noise's mean power in one sample


class Channel(NamedTuple):
    samples: np.ndarray
    rate: float  # as a share of the recording's
    noise_bins: float  # its noise is that of so many bins of the waterfall


class _Chunk(NamedTuple):
    spectra: np.ndarray  # (_BLOCKS_AT_ONCE, size)
    peak: float  # of I and Q, at full scale 1


class Channeliser:
    """Places are rows and bins of the waterfall, in which bin b spans b to b + 1. Samples are divided by `scale`."""

    def __init__(self, samples: Samples, bins: int, scale: float) -> None:
        self.is_complex, self.per_row = samples.is_complex, samples.per_row
        self.row_seconds = samples.per_row / (samples.rate_hz or ASSUMED_RATE_HZ)
        self.fft_size = bins if samples.is_complex else 2 * bins
        self.bin_hz = (samples.rate_hz or ASSUMED_RATE_HZ) / self.fft_size
        self._samples, self._scale = samples, np.float32(1 / scale)
        self._zero_bin = bins // 2 + 0.5 if samples.is_complex else 0.5
        self._size = 16 * self.fft_size  # an eighth at either end overlaps, and is discarded
        self._hop = self._size * 3 // 4
        self._chunks: dict[int, _Chunk] = {}

    def tune(self, top: int, bottom: int, centre: float, width: float, offset: complex = 0) -> Channel:
        """The rows' samples within `width` bins around `centre`, at a rate a quarter above that, less a DC `offset`."""
        size, hop, start, stop = self._size, self._hop, top * self.per_row, bottom * self.per_row
        kept = min(size, 8 * fft.next_fast_len(max(8, int(np.ceil(width * 16 * 1.25 / 8)))))
        steps = np.concatenate([np.arange(kept // 2), np.arange(-kept // 2, 0)])
        flat = min(width * 8, 0.4 * kept) if kept < size else width * 8
        gain = np.cos(np.float32(np.pi / 2 * ((np.abs(steps) - flat) / (0.1 * kept)).clip(0, 1))) ** 2
        shift = round((centre - self._zero_bin) * 16)
        first, last = start // hop, (stop - 1) // hop
        taken = (steps + shift) % size
        bands = np.concatenate([self._chunk(number).spectra.take(taken, 1) for number in self._numbers(start, stop)])
        bands = bands[first % _BLOCKS_AT_ONCE :][: last - first + 1]
        if offset:
            bands[:, taken == 0] -= np.complex64(offset * size)
        turns = (np.arange(first, last + 1) * hop - size // 8) * shift % size / size
        bands *= np.outer(np.exp(-2j * np.pi * turns).astype(np.complex64), gain * np.float32(kept / size))
        tuned = fft.ifft(bands, overwrite_x=True)[:, kept // 8 : -kept // 8].ravel()
        begin, count = round((start - first * hop) * kept / size), max(1, (stop - start) * kept // size)
        return Channel(tuned[begin : begin + count], kept / size, float(gain @ gain) / 16 / HANN_BINS)

    def mean(self, top: int, bottom: int) -> complex:
        return complex(self._read(*self._inspected(top, bottom))[0].mean())

    def clipped(self, top: int, bottom: int) -> bool:
        """Whether the receiver ran into its limits at the start of these rows."""
        if self._samples.full_scale is None:
            return False
        span, limit = self._inspected(top, bottom), 0.99 * self._samples.full_scale
        if all(number in self._chunks and self._chunks[number].peak < limit for number in self._numbers(*span)):
            return False
        at_limit = np.abs(np.ascontiguousarray(self._samples.read(*span)).view(np.float32)) >= limit
        return bool(np.count_nonzero(at_limit) > _CLIPPED_SHARE * at_limit.size)

    def _inspected(self, top: int, bottom: int) -> tuple[int, int]:
        return top * self.per_row, min(bottom * self.per_row, top * self.per_row + _INSPECTED_SAMPLES)

    def _numbers(self, start: int, stop: int) -> range:
        """Of the chunks that hold these samples."""
        return range(start // self._hop // _BLOCKS_AT_ONCE, (stop - 1) // self._hop // _BLOCKS_AT_ONCE + 1)

    def _read(self, start: int, stop: int) -> tuple[np.ndarray, float]:
        """The scaled samples, and the peak of I and Q as they were."""
        parts = np.ascontiguousarray(self._samples.read(start, max(start, stop))).view(np.float32)
        peak = max(float(parts.max(initial=0)), -float(parts.min(initial=0)))
        parts *= self._scale
        is_finite = peak * float(self._scale) < np.finfo(np.float32).max
        return (parts if is_finite else np.nan_to_num(parts, posinf=0, neginf=0)).view(np.complex64), peak

    def _chunk(self, number: int) -> _Chunk:
        """Of blocks that lie at fixed places in the recording."""
        if (chunk := self._chunks.pop(number, None)) is None:
            start = number * _BLOCKS_AT_ONCE * self._hop - self._size // 8
            length = _BLOCKS_AT_ONCE * self._hop + self._size // 4
            samples, peak = self._read(max(start, 0), start + length)
            missing = length - max(-start, 0) - len(samples)
            if len(samples) < length:
                samples = np.pad(samples, (max(-start, 0), missing), "edge" if len(samples) else "constant")
            chunk = _Chunk(fft.fft(np.lib.stride_tricks.sliding_window_view(samples, self._size)[:: self._hop]), peak)
            if missing and start + length <= self._samples.count:  # in a live stream they may yet come
                return chunk
        self._chunks[number] = chunk
        if len(self._chunks) * chunk.spectra.size > _KEPT_SAMPLES:
            del self._chunks[next(iter(self._chunks))]
        return chunk
