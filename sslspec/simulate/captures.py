"""Files as an RTL-SDR would write them, of a few simulated devices, to try `classify` on without a receiver.

python -m sslspec.simulate.captures
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sslspec.simulate.devices import Device, simulate_devices

OWN_DEVICES = (
    Device("doorbell", "ook-pwm", 350e-6, 3, 4, 20, 4, 11e-3, 0.0),
    Device("thermometer", "ook-ppm", 500e-6, 2, 4, 32, 3, 4e-3, 0.0),
    Device("tyre", "fsk-manchester", 100e-6, 2, 16, 80, 3, 30e-3, 60e3),
)
STRANGER = Device("stranger", "chirp", 4e-3, 2, 8, 20, 1, 4e-3, 32e3)
_LABELLED_FILES = 2  # of each device: the fewest with which the accuracy can be estimated
_NOISE_COUNTS = 4.0  # of 8-bit samples, which leaves 30 dB of room


def write_example(folder: Path) -> None:
    """`captures/`, with a folder for each of `OWN_DEVICES`; and a later recording of them and of the `STRANGER`."""
    files = {
        folder / "captures" / device.name / f"g{number:03}_433.92M_250k.cu8": ([device], 1, 250e3)
        for number, device in enumerate(OWN_DEVICES * _LABELLED_FILES, 1)
    } | {folder / "tuesday_433.92M_1024k.cu8": ([*OWN_DEVICES, STRANGER], 2, 1024e3)}
    if taken := [path for path in files if path.exists()]:
        raise FileExistsError(f"{taken[0]} exists; run this in an empty folder")
    for seed, (path, content) in enumerate(files.items()):
        _write(path, *content, seed)


def _write(path: Path, devices: Sequence[Device], transmissions: int, rate_hz: float, seed: int) -> None:
    samples, _ = simulate_devices(devices, transmissions, seed, snr_db=(5, 20), rate_hz=rate_hz)
    counts = samples.astype(np.complex64).view(np.float32) * _NOISE_COUNTS + 127.5
    path.parent.mkdir(parents=True, exist_ok=True)
    counts.round().clip(0, 255).astype(np.uint8).tofile(path)


if __name__ == "__main__":
    try:
        write_example(Path())
    except OSError as error:
        sys.exit(str(error))
    print("Wrote captures/ and tuesday_433.92M_1024k.cu8.")
