"""One sender's run of pulses or packets, as a box in time and frequency."""

import dataclasses

from sslspec.activity.channeliser import Baseband
from sslspec.activity.keying import Keying
from sslspec.io.recording import Segment


@dataclasses.dataclass(frozen=True, eq=False)
class Transmission:
    """Rows and bins count within the segment, and stops are exclusive. What cannot be told is NaN."""

    segment: Segment = dataclasses.field(repr=False)
    row_start: int
    row_stop: int
    bin_start: int  # of its core, down to about 13 dB below its peak
    bin_stop: int
    time_start: float  # seconds, on the clock of `Recording.times`
    time_stop: float
    centre_bin: float  # bin b spans b to b + 1
    width_bins: float  # that hold 99% of its power above the noise (ITU-R SM.443)
    centre_hz: float
    freq_low_hz: float  # the edges of that 99%
    freq_high_hz: float
    bandwidth_hz: float
    peak_db: float  # for IQ the power in its band, in dBFS; in a waterfall the level of its strongest bin
    mean_db: float  # likewise, while it is on
    snr_db: float  # of that mean, over the noise in its core or its strongest bin
    packets: int
    on_share: float  # of its rows
    wander: float  # the standard deviation of its centre from row to row, as a share of its core
    cut_start: bool  # it was on when the segment began
    cut_stop: bool  # it was on when the segment ended, or it still is
    clipped: bool  # the receiver ran into its limits, so levels and widths are off
    pulse_widths_s: tuple[float, ...] = ()  # the commonest, shortest first
    gap_widths_s: tuple[float, ...] = ()
    deviation_hz: float = float("nan")  # half the distance between the tones of FSK
    baseband: Baseband | None = dataclasses.field(default=None, repr=False)
    keying: Keying | None = dataclasses.field(default=None, repr=False)

    @property
    def duration(self) -> float:
        """In seconds, or in rows where the recording has no times."""
        return self.time_stop - self.time_start if self.segment.row_seconds else self.row_stop - self.row_start

    @property
    def place(self) -> float:
        """Its centre in Hz: from the middle of the band if the tuning is not known, or in bins if nothing is."""
        if self.segment.frequencies_hz is not None:
            return self.centre_hz
        return self.centre_bin * (self.segment.bin_width_hz or 1.0)

    @property
    def core_width(self) -> float:
        """In the unit of `place`. Unlike the 99% bandwidth, it hardly depends on the noise."""
        return (self.bin_stop - self.bin_start) * (self.segment.bin_width_hz or 1.0)
