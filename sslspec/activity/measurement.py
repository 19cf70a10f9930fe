"""From a track to a transmission: what its rows say of it, made exact by its samples where there are any."""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from sslspec.activity.channeliser import ASSUMED_RATE_HZ, HANN_BINS, Baseband, Channeliser
from sslspec.activity.keying import Keying, common_widths, read_keying
from sslspec.activity.profiles import bridged, runs_of, share_points
from sslspec.activity.tracks import Track
from sslspec.activity.transmission import Transmission
from sslspec.io.recording import Segment

MOST_SAMPLES = 1 << 21  # of the recording that are read for one transmission, from its start
_MOST_BASEBAND = 1 << 17
_OCCUPIED = (0.005, 0.995)  # ITU-R SM.443
_RESOLVED_BINS = 12  # a narrower signal is measured on a finer spectrum, from its samples
_FINE_BINS = 256
_WIDE_BINS = 48
_LOPSIDED = 3.0


def tune(track: Track, segment: Segment, channeliser: Channeliser) -> tuple[Baseband, float, bool]:
    """Its baseband from the row before its first, the bin that this is tuned to, and whether the receiver clipped."""
    assert segment.samples is not None
    core, energy = track.right - track.left, track.energy
    centre = _centre(track)
    # As wide as its skirts are seen, for sharp edges, but with the filter's flank clear of any neighbour.
    seen, margin = min(centre - energy.first_bin, energy.stop_bin - centre), max(core / 4, 1)
    skirts = min(seen, max(2 * core + 2, float(np.ptp(_occupied(track))) / 2), (core / 2 + track.room) / 1.25 - margin)
    reach = max(centre - track.left, track.right - centre, skirts) + margin
    longest = min(
        MOST_SAMPLES // channeliser.per_row,
        _MOST_BASEBAND * channeliser.fft_size // channeliser.per_row // int(3 * reach),
    )
    top = max(track.top - 1, 0)
    bottom = min(track.bottom + 1, top + max(longest, 1), track.rows_read)
    # The receiver's own DC is what is there before the transmission, or else throughout it.
    at_zero = channeliser.is_complex and abs(centre - channeliser.fft_size / 2) < 1.3 * reach + 1
    offset = channeliser.mean(*((max(top - 8, 0), top) if top else (top, bottom))) if at_zero else 0
    channel = channeliser.tune(top, bottom, centre, 2 * reach, offset)
    rate_hz = segment.samples.rate_hz or ASSUMED_RATE_HZ
    noise = float(energy.noise_by_bin.max() and np.median(_core(track, energy.noise_by_bin))) / track.on_rows
    core_hz = min(core / channeliser.fft_size, channel.rate) * rate_hz
    baseband = Baseband(channel.samples, channel.rate * rate_hz, core_hz, max(noise, 1e-12) * channel.noise_bins)
    return baseband, centre, channeliser.clipped(track.top, track.bottom)


def measure(track: Track, segment: Segment, reference_db: float, first_row: int) -> Transmission:
    """`reference_db` is the level of a power of 1. The segment was read from `first_row` on."""
    energy = track.energy
    signal, noise = _core(track, energy.by_bin), _core(track, energy.noise_by_bin)
    low, high = _occupied(track)
    box = _Box(track.top, track.bottom, low, _centre(track), high)
    keying = read_keying(track.baseband) if track.baseband else None
    packets, keyed = 1 + track.pauses.total(), dict[str, Any]()
    if segment.samples:
        mean, snr = energy.by_bin.sum() / HANN_BINS / track.on_rows, signal.sum() / max(noise.sum(), 1e-30)
        peak, packets = track.peak_power / HANN_BINS, 1
        box = _narrowed(box, track, segment)
    else:
        size = max(len(signal) // 8, 1)  # or the luckiest bin of a wide signal would count
        signal, noise = (np.convolve(one, np.ones(size) / size, "valid") for one in (signal, noise))
        strongest = int(signal.argmax())
        mean, snr = (signal + noise)[strongest] / track.on_rows, signal[strongest] / max(noise[strongest], 1e-30)
        peak = (
            track.peak_power * signal[strongest] / max(_core(track, energy.by_bin).sum(), 1e-30)
            + noise[strongest] / track.on_rows
        )
    if keying and track.baseband:
        box, keyed = _read_off(keying, box, track, segment)
        packets, peak = keyed.pop("packets"), max(peak, keying.pulse_power - track.baseband.noise_power)
    _, first, second = track.moments / max(track.moments[0], 1e-30)
    centre_hz, low_hz, high_hz = _hertz(segment, np.array([box.centre, box.low, box.high]))
    time_start, time_stop = _seconds(segment, box.start, box.stop)
    return Transmission(
        segment=segment,
        row_start=track.top,
        row_stop=track.bottom,
        bin_start=track.left,
        bin_stop=track.right,
        time_start=time_start,
        time_stop=time_stop,
        centre_bin=box.centre,
        width_bins=box.high - box.low,
        centre_hz=centre_hz,
        freq_low_hz=low_hz,
        freq_high_hz=high_hz,
        bandwidth_hz=(box.high - box.low) * (segment.bin_width_hz or np.nan),
        peak_db=reference_db + _decibels(max(peak, mean)),
        mean_db=reference_db + _decibels(mean),
        snr_db=max(_decibels(snr), -30.0),
        packets=packets,
        on_share=track.on_rows / (track.bottom - track.top),
        wander=float(np.sqrt(max(second - first**2, 0)) / (track.right - track.left)),
        cut_start=track.top <= first_row,
        cut_stop=track.heard_until >= track.rows_read,
        clipped=track.clipped,
        baseband=track.baseband,
        keying=keying,
        **keyed,
    )


class _Box(NamedTuple):
    """In rows and bins, with their fractions."""

    start: float
    stop: float
    low: float
    centre: float
    high: float


def _narrowed(box: _Box, track: Track, segment: Segment) -> _Box:
    """The waterfall's window widens a narrow signal, and its own samples do not."""
    if box.high - box.low >= _RESOLVED_BINS or not track.baseband or (fine := _fine_band(track.baseband)) is None:
        return box
    low, inner_low, inner_high, high = (track.tuned_bin + fine / _units(segment)[1]).tolist()
    return box._replace(low=low, centre=(inner_low + inner_high) / 2, high=high)


def _read_off(keying: Keying, box: _Box, track: Track, segment: Segment) -> tuple[_Box, dict[str, Any]]:
    """The box with the edges of its first and last pulse, and the fields of a transmission that its keying gives."""
    row_seconds, bin_hz = _units(segment)
    ends = max(track.top - 1, 0) + np.cumsum(keying.lengths) / row_seconds
    began, ended, whole = (ends - keying.lengths / row_seconds)[keying.on], ends[keying.on], ends[-1] > box.stop - 0.5
    if len(began) and abs(began[0] - box.start) < 2 and began[0] < box.stop:
        box = box._replace(start=float(began[0]))
    if len(began) and abs(ended[-1] - box.stop) < 2 and whole and ended[-1] > box.start:
        box = box._replace(stop=float(ended[-1]))
    least = keying.packet_gap(max(track.right - track.left - 3, 0.25) * bin_hz)  # the window adds three bins to a core
    pauses = sum(count for length, count in track.pauses.items() if (length + 1) * row_seconds >= least)
    fields: dict[str, Any] = {"packets": 1 + (int((keying.gaps >= least).sum()) if whole else pauses)}
    if segment.row_seconds:
        fields |= {
            "pulse_widths_s": common_widths(keying.pulses[: None if whole else -1], keying.resolution),
            "gap_widths_s": common_widths(keying.gaps, keying.resolution),
            "deviation_hz": float(f"{keying.deviation_hz:.3g}"),
        }
    return box, fields


def _units(segment: Segment) -> tuple[float, float]:
    """The seconds of a row of IQ and the hertz of a bin, at the rate that its basebands count in."""
    assert segment.samples is not None
    rate_hz = segment.samples.rate_hz or ASSUMED_RATE_HZ
    return segment.samples.per_row / rate_hz, rate_hz / (segment.bins * (2 - segment.samples.is_complex))


def _decibels(power: float) -> float:
    return 10 * float(np.log10(max(power, 1e-30)))


def _core(track: Track, by_bin: np.ndarray) -> np.ndarray:
    return by_bin[track.left - track.energy.first_bin : track.right - track.energy.first_bin]


def _occupied(track: Track) -> list[float]:
    """The edges of 99% of its power. Skirts lie on both sides, so what one has far more of is a neighbour's."""
    power, left, right = track.energy.by_bin, *(edge - track.energy.first_bin for edge in (track.left, track.right))
    sides = np.zeros((2, max(left, len(power) - right) + 1))
    sides[0, :left], sides[1, : len(power) - right] = power[:left][::-1], power[right:]
    beyond = np.cumsum(sides[:, ::-1], axis=1)[:, ::-1]
    beyond[:, 1:] = np.minimum(beyond, _LOPSIDED * beyond[::-1])[:, 1:]
    beyond[:, 0] = beyond[:, 1:2].sum(1) + sides[:, 0]  # the core's edges fall anywhere within a bin
    skirts = -np.diff(beyond, append=0)
    own = np.concatenate([skirts[0, ::-1], power[left:right], skirts[1]])
    return (track.left - skirts.shape[1] + share_points(own, _OCCUPIED)).tolist()


def _centre(track: Track) -> float:
    """Midway between the flanks of what is within 6 dB of its peak, and so between tones of unequal strength."""
    if track.right - track.left >= _WIDE_BINS:  # its edges are surer than its top, which fading tilts
        return (track.left + track.right) / 2
    core = _core(track, track.energy.by_bin / (track.energy.noise_by_bin + 1e-30))
    return track.left + float(share_points(core - core.max() / 4, (0.1, 0.9)).mean())


def _fine_band(baseband: Baseband, bins: int = _FINE_BINS) -> np.ndarray | None:
    """In Hz from the tuning: the lower edge of 99% of the power, its 10% and 90% points, and the upper edge."""
    size = min(bins, 1 << (len(baseband.samples) // 8).bit_length() >> 1)
    if size < 32:
        return None
    window = np.sin(np.pi * np.arange(size, dtype=np.float32) / size) ** 2
    frames = np.lib.stride_tricks.sliding_window_view(baseband.samples, size)[:: size // 2]
    spectrum = fft.fftshift((np.abs(fft.fft(frames * window)) ** 2).mean(0)) / (window @ window)
    noise = baseband.noise_power / 0.8  # the channel's noise lies in the flat part of its filter
    lit = spectrum > noise * (1 + 4 / len(frames) ** 0.5 + 0.1)
    peak = int(spectrum.argmax())
    if not lit[peak]:
        return None
    spans = bridged(runs_of(lit), max(size // 16 * _FINE_BINS // bins, 2))
    inside = (
        np.abs(spans.mean(1) - size / 2) - np.diff(spans)[:, 0] / 2
        < size * baseband.bandwidth_hz / baseband.rate_hz / 2
    )
    if not inside.any():
        return None
    first, stop = spans[inside].min(), spans[inside].max()
    points = first + share_points(
        (spectrum - noise)[first:stop] * lit[first:stop], (_OCCUPIED[0], 0.1, 0.9, _OCCUPIED[1])
    )
    if (
        size == bins
        and points[-1] - points[0] < 2 * _RESOLVED_BINS
        and (finer := _fine_band(baseband, 8 * bins)) is not None
    ):
        return finer
    return (points - size / 2 - 0.5) * baseband.rate_hz / size


def _hertz(segment: Segment, places: np.ndarray) -> list[float]:
    if segment.frequencies_hz is None:
        return [np.nan] * len(places)
    bins = np.clip(places, 0, segment.bins - 1).astype(int)
    return (segment.frequencies_hz[bins] + (places - bins - 0.5) * (segment.bin_width_hz or 0.0)).tolist()


def _seconds(segment: Segment, start: float, stop: float) -> list[float]:
    if segment.times is None:
        return [np.nan, np.nan]
    rows = np.minimum([int(start), int(np.ceil(stop)) - 1], segment.rows - 1)
    return (segment.times(rows) + (np.array([start, stop]) - rows) * (segment.row_seconds or 0.0)).tolist()
