"""What a frequency is allocated to, and who is known to use it: band plans, and lists of known frequencies."""

import csv
import dataclasses
import json
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.tables import read_table
from sslspec.io.text import file_errors, read_lines

type Allocation = tuple[float, float, str]

# In MHz. The main allocations that most of the world shares; where regions differ, the range covers them all.
_MAIN_ALLOCATIONS: tuple[Allocation, ...] = (
    (0.1485, 0.2835, "Long-wave broadcasting"),
    (0.525, 1.705, "Medium-wave broadcasting"),
    (1.8, 2.0, "Amateur 160 m"),
    (3.5, 4.0, "Amateur 80 m"),
    (5.9, 6.2, "Short-wave broadcasting"),
    (7.0, 7.2, "Amateur 40 m"),
    (7.2, 7.45, "Short-wave broadcasting"),
    (9.4, 9.9, "Short-wave broadcasting"),
    (10.1, 10.15, "Amateur 30 m"),
    (11.6, 12.1, "Short-wave broadcasting"),
    (13.553, 13.567, "ISM 13.56 MHz"),
    (14.0, 14.35, "Amateur 20 m"),
    (15.1, 15.8, "Short-wave broadcasting"),
    (18.068, 18.168, "Amateur 17 m"),
    (21.0, 21.45, "Amateur 15 m"),
    (24.89, 24.99, "Amateur 12 m"),
    (26.96, 27.41, "Citizens band"),
    (28.0, 29.7, "Amateur 10 m"),
    (50.0, 54.0, "Amateur 6 m"),
    (87.5, 108.0, "FM broadcasting"),
    (108.0, 117.975, "Aeronautical navigation"),
    (117.975, 137.0, "Air band"),
    (137.0, 138.0, "Weather satellites"),
    (144.0, 148.0, "Amateur 2 m"),
    (156.0, 162.05, "Marine VHF"),
    (174.0, 230.0, "DAB and television"),
    (314.0, 316.0, "Short-range devices 315 MHz"),
    (380.0, 400.0, "Government land mobile"),
    (400.15, 406.0, "Radiosondes"),
    (406.0, 406.1, "Distress beacons"),
    (430.0, 440.0, "Amateur 70 cm"),
    (433.05, 434.79, "Short-range devices 433 MHz"),
    (440.0, 470.0, "Land mobile"),
    (446.0, 446.2, "PMR446"),
    (470.0, 694.0, "Television"),
    (694.0, 960.0, "Mobile networks"),
    (863.0, 870.0, "Short-range devices 868 MHz"),
    (902.0, 928.0, "ISM 915 MHz (Americas)"),
    (960.0, 1215.0, "Aeronautical navigation"),
    (1089.0, 1091.0, "Mode S and ADS-B"),
    (1215.0, 1300.0, "Satellite navigation and radar"),
    (1525.0, 1559.0, "Mobile satellites"),
    (1559.0, 1610.0, "Satellite navigation"),
    (1610.0, 1660.5, "Mobile satellites"),
    (1710.0, 2170.0, "Mobile networks"),
    (1880.0, 1900.0, "DECT (Europe)"),
    (2400.0, 2483.5, "ISM 2.4 GHz"),
    (2500.0, 2690.0, "Mobile networks"),
    (2700.0, 3100.0, "Radar"),
    (3300.0, 3800.0, "Mobile networks"),
    (5150.0, 5875.0, "Wi-Fi 5 GHz and radar"),
)
_UNITS = {"frequency_hz": 1.0, "frequency_khz": 1e3, "frequency_mhz": 1e6}


@dataclasses.dataclass(frozen=True)
class Services:
    """In Hz. A model keeps both lists, so their files need not stay."""

    band_plan: tuple[Allocation, ...] = ()  # the user's; the built-in table fills its holes
    known: tuple[tuple[float, str], ...] = ()

    def with_files(self, band_plan: str, known_frequencies: str) -> "Services":
        """Each list that is named replaces this one's."""
        plan = _read_band_plan(Path(band_plan)) if band_plan else self.band_plan
        return Services(plan, _read_known(Path(known_frequencies)) if known_frequencies else self.known)

    def service_at(self, hertz: float) -> str:
        """The narrowest allocation that holds the frequency."""
        for plan, unit in (self.band_plan, 1.0), (_MAIN_ALLOCATIONS, 1e6):
            if holding := [(high - low, name) for low, high, name in plan if low <= hertz / unit <= high]:
                return min(holding)[1]
        return ""

    def listed_as(self, centres_hz: np.ndarray, widths_hz: np.ndarray) -> list[str]:
        """For each emitter, the nearest known frequency's name if that lies in its band; else nothing."""
        if not self.known:
            return [""] * len(centres_hz)
        hertz = np.array([frequency for frequency, _ in self.known])
        nearest = [int(np.abs(hertz - centre).argmin()) for centre in centres_hz]
        inside = np.abs(hertz[nearest] - centres_hz) <= widths_hz / 2
        return [self.known[index][1] if near else "" for index, near in zip(nearest, inside, strict=True)]


def _read_band_plan(path: Path) -> tuple[Allocation, ...]:
    try:
        with file_errors(path):
            lines = list(read_lines(path))
        if path.suffix.lower() == ".json":
            rows = [(band["start"], band["end"], band["name"]) for band in json.loads("".join(lines))["bands"]]
        else:
            cells = csv.reader(
                (line for line in lines if line.strip() and line.lstrip()[0] != "#"), skipinitialspace=True
            )
            rows = [(row[0], row[1], ", ".join(row[5:])) for row in cells if len(row) > 5]
        plan = tuple((float(low), float(high), str(name).strip()) for low, high, name in rows)
    except (ValueError, KeyError, TypeError, csv.Error):
        plan = ()
    if not plan:
        raise InputError(f"{path} is no band plan; give GQRX's bandplan.csv, or one of SDR++'s .json files")
    return plan


def _read_known(path: Path) -> tuple[tuple[float, str], ...]:
    table = read_table(path, any_of=[(heading, "name") for heading in _UNITS])
    heading = next(heading for heading in _UNITS if heading in table)
    hertz, names = (table.numbers(heading) * _UNITS[heading]).tolist(), table.text("name")
    return tuple((one, name or f"{one / 1e6:g} MHz") for one, name in zip(hertz, names, strict=True) if one > 0)
