"""Draw docs/classify.png, in the folder in which the walk-through of docs/classify.md has run on simulated devices.

python benchmarks/classify_picture.py docs/classify.png
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from PIL import Image

import sslspec

recording = sslspec.load_recording("tuesday_433.92M_1024k.cu8", fft_size=256, average=24)
power_db, times, mhz = np.asarray(recording.power_db), recording.times, recording.frequencies_hz / 1e6
figure, axes = plt.subplots(figsize=(7.2, 2.9), layout="constrained")
floor_db, extent = np.median(power_db), (times[0], times[-1], mhz[0], mhz[-1])
axes.imshow(power_db.T, "Greys", origin="lower", aspect="auto", extent=extent, vmin=floor_db + 3, vmax=floor_db + 35)
for box in pl.read_csv("runs/tuesday/box_predictions.csv").iter_rows(named=True):
    text, colour = ("unfamiliar", "#b3400c") if box["unfamiliar"] else (box["label"], "#0b5cad")
    start, stop, low, high = box["time_start"], box["time_stop"], box["freq_low_hz"] / 1e6, box["freq_high_hz"] / 1e6
    axes.add_patch(plt.Rectangle((start, low), stop - start, high - low, fill=False, edgecolor=colour))
    axes.text((start + stop) / 2, high + 0.025, text, color=colour, ha="center", fontsize=9)
axes.set(xlabel="Time (s)", ylabel="Frequency (MHz)", xlim=(-0.1, times[-1] + 0.1), ylim=(mhz[0], mhz[-1] + 0.07))
figure.savefig(sys.argv[1], dpi=100)
Image.open(sys.argv[1]).convert("RGB").quantize(48).save(sys.argv[1], optimize=True)
