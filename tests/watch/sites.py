"""The simulated sites of these tests, and their tables."""

import csv
import time

from sslspec.simulate.site import Site

SITE, TUESDAY = Site(bins=512), 8640
CHANGES = SITE.changed(TUESDAY)[1]
IQ_NAME, IQ_CENTRE_HZ, IQ_RATE_HZ = "air_433.92M_250k.cu8", 433.92e6, 250_000


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def emitter_at(run, centre_hz):
    (row,) = (row for row in rows_of(run / "emitters.csv") if abs(float(row["centre_hz"]) - centre_hz) < 15e3)
    return row


def name_emitter(run, centre_hz, name, occupied=1):
    number, rows = emitter_at(run, centre_hz)["emitter"], rows_of(run / "emitter_names.csv")
    with (run / "emitter_names.csv").open("w", newline="", encoding="utf-8-sig") as file:
        table = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        table.writeheader()
        table.writerows(row | {"name": name, "occupied": occupied} if row["emitter"] == number else row for row in rows)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
