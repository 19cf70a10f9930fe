"""Files as rtl_power would write them, to try `explore` and `watch` on without a receiver.

python -m sslspec.simulate.sweeps
"""

import sys
from pathlib import Path

import numpy as np

from sslspec.simulate.site import Site

SITE = Site()
GONE_HZ, NEW_HZ = float(SITE.emitters_hz[0]), 92.6e6
_ROWS_AN_HOUR = round(3600 / SITE.row_seconds)
_FIRST_HOUR, _HOURS = 9, 3
_NEW_WIDTH_HZ, _NEW_SNR_DB = 25e3, 18


def write_example(folder: Path) -> None:
    """`sweep.csv` holds a Monday morning. In `tuesday.csv` one station stops after an hour, and one starts later."""
    monday, tuesday = folder / "sweep.csv", folder / "tuesday.csv"
    if taken := [path for path in (monday, tuesday) if path.exists()]:
        raise FileExistsError(f"{taken[0]} exists; run this in an empty folder")
    for day, path in enumerate((monday, tuesday)):
        with path.open("w") as file:
            for hour in range(_HOURS):
                start = (24 * day + _FIRST_HOUR + hour) * _ROWS_AN_HOUR
                power = np.add(*SITE.power(start, start + _ROWS_AN_HOUR, muted=(0,) if day and hour >= 1 else ()))
                if day and hour >= 2:
                    power += 10 ** (_NEW_SNR_DB / 10) * SITE.shape(NEW_HZ, _NEW_WIDTH_HZ)
                file.writelines(SITE.lines(start, SITE.received(start, power)))


if __name__ == "__main__":
    try:
        write_example(Path())
    except OSError as error:
        sys.exit(str(error))
    print("Wrote sweep.csv and tuesday.csv.")
