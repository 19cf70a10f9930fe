"""A cluster in an engineer's terms, and those terms as text."""

import dataclasses

from sslspec.activity.units import format_duration, format_frequency, format_place
from sslspec.results.timing import Timing


def keyed_text(modulation: str, symbol_rate_hz: float | None, pulse_widths_us: str, deviation_hz: float | None) -> str:
    """Such as "4FSK, 4,800 Bd" or "OOK PWM, 360/1,064 µs". What is not known is left out."""
    detail = ""
    if pulse_widths_us and (modulation.startswith("OOK") or not (modulation or deviation_hz)):
        detail = "/".join(f"{float(width):,g}" for width in pulse_widths_us.split()) + (
            " µs" if modulation else " µs pulses"
        )
    elif symbol_rate_hz:
        detail = f"{float(f'{symbol_rate_hz:.3g}'):,.7g} Bd"
    elif deviation_hz and ("FSK" in modulation or not modulation):
        detail = f"±{format_frequency(deviation_hz, 'Hz')}"
    return ", ".join(filter(None, (modulation, detail)))


@dataclasses.dataclass(frozen=True, kw_only=True)
class ClusterDescription(Timing):
    """Figures are typical of the cluster's transmissions, and None where it has none or they cannot be told."""

    cluster: int
    name: str
    tiles: int
    share: float  # of all tiles
    occupancy: float  # the share of its tiles that are occupied
    frequency_unit: str  # "Hz" or "bin"
    time_unit: str  # "s" or "row"
    freq_low: float | None = None
    freq_high: float | None = None
    centre: float | None = None
    bandwidth: float | None = None  # of the core, down to about 13 dB below its peak
    one_channel: bool = False  # whether most of it lies at `centre`, to within its bandwidth
    level_db: float | None = None  # above the noise floor
    keyed: str = ""  # such as "OOK PWM, 360/1,064 µs"
    when: str = ""

    @property
    def occupied(self) -> bool:
        return self.centre is not None

    def facts(self) -> list[tuple[str, str]]:
        """Labels and texts, ready to show."""
        facts = [("Tiles", f"{self.tiles:,} ({self.share:.1%} of all), {self.occupancy:.0%} of them occupied")]
        if self.freq_low is None or self.freq_high is None or self.bandwidth is None:
            return facts
        facts += [
            ("Frequencies", format_place(self.freq_low, self.freq_high, self.frequency_unit, self._resolution() / 2)),
            ("Bandwidth", format_frequency(self.bandwidth, self.frequency_unit)),
            ("Level", f"{self.level_db:.0f} dB above the floor"),
        ]
        if self.keyed:
            facts.append(("Signal", self.keyed))
        if self.burst_length is not None:
            facts.append(("Bursts", f"{self.bursts:,}, typically {self._time(self.burst_length)} long"))
        if self.period is not None:
            every = f"every {self._time(self.period)}"
            facts.append(("Repetition", every if self.regular else f"irregular, about {every}"))
        if self.train_length is not None:
            every = f", about every {self._time(self.train_period)}" if self.train_period else ""
            facts.append(("Trains", f"{self._time(self.train_length)} long{every}"))
        if self.duty_cycle is not None:
            percent = f"{100 * self.duty_cycle:.{0 if self.duty_cycle >= 0.1 else 2}f}%"
            facts.append(("Duty cycle", f"{percent}, always on" if self.continuous else percent))
        return [*facts, ("Active", self.when)] if self.when else facts

    def summary(self) -> str:
        """Such as "868.03 MHz, 2 kHz, 0.4 s bursts every 12 s"."""
        if self.freq_low is None or self.freq_high is None or self.centre is None or self.bandwidth is None:
            return "idle"
        low, high = (self.centre, self.centre) if self.one_channel else (self.freq_low, self.freq_high)
        words = [
            format_place(low, high, self.frequency_unit, self._resolution()),
            format_frequency(self.bandwidth, self.frequency_unit),
        ]
        words += [self.keyed] * bool(self.keyed)
        if self.continuous:
            words.append("always on")
        elif self.burst_length is not None:
            bursts = f"{self._lasting(self.burst_length)} burst{'s' if self.bursts > 1 else ''}"
            if self.regular and self.period is not None:
                bursts += f" every {self._time(self.period)}"
            elif self.train_length is not None:
                bursts += f" in {self._lasting(self.train_length)} trains"
            words.append(bursts)
        return ", ".join(words)

    def _time(self, value: float) -> str:
        return format_duration(value, self.time_unit)

    def _lasting(self, value: float) -> str:
        return self._time(value) if self.time_unit == "s" else f"{round(value)}-row"

    def _resolution(self) -> float:
        """Enough to tell this channel from the next, but at most seven digits."""
        width = self.bandwidth if self.one_channel else (self.freq_high or 0.0) - (self.freq_low or 0.0)
        return max((width or 0.0) / 4, abs(self.centre or 0.0) * 1e-6)
