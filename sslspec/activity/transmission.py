"""One sender's run of pulses or packets, as a box in time and frequency."""

import dataclasses

from sslspec.activity.channeliser import Baseband
from sslspec.activity.keying import Keying
from sslspec.io.recording import Segment


@dataclasses.dataclass(frozen=True, eq=False)
class Transmission:
    """One sender's run of pulses or packets. Stops are exclusive, and what cannot be told is NaN.

    Attributes:
        segment: The stretch of the recording within which its rows and bins count.
        row_start: Its rows run from here to `row_stop`.
        bin_start: Its core, down to about 13 dB below its peak, runs from here to `bin_stop`.
        time_start: In seconds, on the clock of `Recording.times`, as is `time_stop`.
        centre_hz: Midway between its flanks.
        bandwidth_hz: Holds 99% of its power above the noise (ITU-R SM.443), from `freq_low_hz` to `freq_high_hz`.
        centre_bin: Its centre in bins, where bin b spans b to b + 1.
        width_bins: Its bandwidth in bins.
        peak_db: For IQ the power in its band, in dBFS; in a waterfall the level of its strongest bin.
        mean_db: Likewise, on average while it is on.
        snr_db: Of that mean, over the noise in its core or its strongest bin.
        packets: How many it has.
        on_share: The share of its rows in which it is on.
        wander: The standard deviation of its centre from row to row, as a share of its core.
        cut_start: Whether it was on when the segment began.
        cut_stop: Whether it was on when the segment ended, or still is.
        clipped: Whether the receiver ran into its limits, so that levels and widths are off.
        pulse_widths_s: For IQ, the commonest, shortest first.
        gap_widths_s: Likewise.
        deviation_hz: For IQ, half the distance between the tones of FSK.
    """

    segment: Segment = dataclasses.field(repr=False)
    row_start: int
    row_stop: int
    bin_start: int
    bin_stop: int
    time_start: float
    time_stop: float
    centre_bin: float
    width_bins: float
    centre_hz: float
    freq_low_hz: float
    freq_high_hz: float
    bandwidth_hz: float
    peak_db: float
    mean_db: float
    snr_db: float
    packets: int
    on_share: float
    wander: float
    cut_start: bool
    cut_stop: bool
    clipped: bool
    pulse_widths_s: tuple[float, ...] = ()
    gap_widths_s: tuple[float, ...] = ()
    deviation_hz: float = float("nan")
    baseband: Baseband | None = dataclasses.field(default=None, repr=False)
    keying: Keying | None = dataclasses.field(default=None, repr=False)

    @property
    def duration(self) -> float:
        """In seconds, or in rows where the recording has no times."""
        return self.time_stop - self.time_start if self.segment.row_seconds else self.row_stop - self.row_start

    @property
    def place(self) -> float:
        """Its centre in Hz; from the middle of the band if the tuning is not known, or in bins if nothing is."""
        if self.segment.frequencies_hz is not None:
            return self.centre_hz
        return self.centre_bin * (self.segment.bin_width_hz or 1.0)

    @property
    def core_width(self) -> float:
        """In the unit of `place`. Unlike the 99% bandwidth, it hardly depends on the noise."""
        return (self.bin_stop - self.bin_start) * (self.segment.bin_width_hz or 1.0)
