"""What events catch and what they do not: beside a max-hold mask, on unchanged weeks, and with another receiver.

python benchmarks/watch_quality.py carrier [--input=sweep.csv]   # learns the first half, and tests on the second
python benchmarks/watch_quality.py receiver [--input=sweep.csv]
python benchmarks/watch_quality.py week
"""

import argparse
import bisect
import dataclasses
import functools
from collections import Counter

import numpy as np
from scipy import ndimage

import sslspec
from sslspec.explore.events.detector import EventDetector
from sslspec.simulate.site import Site


def events_of(model, segment, blocks):
    detector, events = EventDetector(model, "UTC"), []
    for power_db in blocks:
        detector.feed(segment, power_db)
        events += detector.decide()
    return events + detector.decide(ended=True)


def learn(recording):
    return sslspec.SpectrumClusterer().fit(recording).cataloguer_.model


def halves(path):
    """The model of the first half, the segment, and both halves in dB."""
    site = Site(bins=2048, span_hz=10.24e6)
    recording = (
        sslspec.load_recording(path) if path else site.recording(0, np.vstack([x for _, x in site.chunks(0, 720)]))
    )
    segment = recording.segments[0]
    first, second = np.array_split(segment.read(0, segment.rows), 2)
    return (
        learn(dataclasses.replace(recording, segments=(dataclasses.replace(segment, rows=len(first)),))),
        segment,
        first,
        second,
    )


def carrier(args):
    """Each mask gets the least margin at which it raises no more false events than we do, chosen on the test itself."""
    model, segment, first, second = halves(args.input)
    usual, hz, rng = np.median(first, 0), segment.frequencies_hz, np.random.default_rng(0)
    false = len(events_of(model, segment, [second]))
    print(f"False events on the unchanged half: {false}")

    def without_gain(power_db):
        return power_db - np.median(power_db - usual, 1, keepdims=True)

    masks = {}
    for name, prepare in {"max-hold": np.asarray, "max-hold, gain taken out": without_gain}.items():
        hold = ndimage.maximum_filter1d(prepare(first).max(0), 3)
        over = prepare(second).max(0) - hold
        margin = next(m for m in np.arange(0, 40, 0.1) if ndimage.label(over > m)[1] <= false)
        masks[f"{name} + {margin:.1f} dB"] = prepare, hold + margin
    empty = np.flatnonzero(ndimage.maximum_filter1d(first.max(0) - ndimage.grey_opening(first.max(0), 201), 21) < 3)
    trials = np.array([[rng.choice(part) for part in np.array_split(empty, 40)[side::2]] for side in (0, 1) * 3])
    between_bins, noise = rng.uniform(-0.5, 0.5, trials.shape), 10 ** (np.median(second, 0) / 10)

    def caught(name, rows, snr_db):
        """The share of the trials' carriers, which come after up to 32 unchanged sweeps."""
        hits = 0
        for number, bins in enumerate(trials):
            start = (len(second) - rows) * (number + 1) // len(trials)
            power = 10 ** (second[max(start - 32, 0) : start + rows] / 10)
            shapes = np.exp(-np.square(np.arange(len(hz)) - (bins + between_bins[number])[:, None]))
            power[-rows:] += noise[bins] * 10 ** (snr_db / 10) @ shapes
            if name in masks:
                prepare, mask = masks[name]
                hits += ndimage.maximum_filter1d((prepare(10 * np.log10(power)) > mask).any(0), 5)[bins].sum()
            else:
                events = events_of(model, segment, [10 * np.log10(power)])
                places = np.array([one["place"] for one in events if one["event"] == "new"])
                hits += (np.abs(places - hz[bins, None]) <= 3 * segment.bin_width_hz).any(1).sum()
        return hits / trials.size

    levels = np.arange(-16, 16, 0.5)
    print(f"The least SNR in dB at which 9 in 10 of {trials.size} carriers are caught:")
    for rows in 3, 30, 180:
        names = ("sslspec", *masks)
        found = [bisect.bisect_left(levels, 0.9, key=functools.partial(caught, name, rows)) for name in names]
        print(f"  on for {rows} sweeps:", dict(zip(names, np.append(levels, np.inf)[found].tolist(), strict=True)))


def receiver(args):
    """The second half as other receivers would record it, which is no event, and with a higher floor, which is one."""
    model, segment, first, second = halves(args.input)
    power, hz, step = 10 ** (second / 10), segment.frequencies_hz, segment.bin_width_hz
    floor = 10 ** (ndimage.grey_opening(np.median(first, 0), 201) / 10)
    later, bins = np.arange(len(power))[:, None] > len(power) // 2, len(hz) // 4 * 4
    noise = np.random.default_rng(0).standard_gamma(400, power.shape) / 400

    def rebinned(power, hz, step):
        other = dataclasses.replace(
            segment, bins=len(hz), frequencies_hz=hz, bin_width_hz=step, hop_starts=(0,), centre_bins=()
        )
        return other, power

    cases = {
        "gain +10 dB halfway": (segment, power * 10.0**later),
        "gain -15 dB": (segment, power / 31.6),
        "5 ppm": (segment, np.array([np.interp(hz, hz * (1 + 5e-6), row) for row in power])),
        "bins 4 times as wide": rebinned(
            power[:, :bins].reshape(len(power), -1, 4).sum(2), hz[:bins].reshape(-1, 4).mean(1), 4 * step
        ),
        "bins half as wide": rebinned(
            np.repeat(power, 2, 1) / 2, np.repeat(hz, 2) + np.resize([-step / 4, step / 4], 2 * len(hz)), step / 2
        ),
        "half of the band": rebinned(power[:, : bins // 2], hz[: bins // 2], step),
        "a tenth of the integration": (segment, power * np.random.default_rng(0).standard_gamma(10, power.shape) / 10),
        "floor +12 dB halfway": (segment, power + 15 * floor * noise * later),
        "floor +5 dB": (segment, power + 2.2 * floor * noise),
        "floor +8 dB in a quarter": (
            segment,
            power + 5.3 * floor * noise * later * (np.arange(len(hz)) * 4 // len(hz) == 1),
        ),
        "floor +12 dB and gain -4 dB": (segment, (power + 15 * floor * noise) / 2.5),
    }
    for name, (own, changed) in cases.items():
        events = events_of(model, own, [10 * np.log10(changed).astype(np.float32)])
        print(
            f"{name}:",
            [
                f"{one['event']} {one['place'] / 1e6:.2f} ± {one['width'] / 2e6:.2f} MHz {one['detail']}"
                for one in events
            ],
        )


def week(args):
    """Sweeps of 30 s that average 100 FFTs, or only 4, after two days of learning, or only one."""
    for seed, (days, looks) in enumerate([(2, 100), (2, 100), (2, 4), (1, 100), (1, 4)]):
        site, rows = Site(seed, row_seconds=30, looks=looks), days * 2880
        recording = site.recording(0, np.vstack([power_db for _, power_db in site.chunks(0, rows)]))
        blocks = (power_db for _, power_db in site.chunks(rows, rows + 7 * 2880))
        events = events_of(learn(recording), recording.segments[0], blocks)
        print(
            f"Learnt {days} d at {looks} FFTs a sweep. False events in a week: {len(events)}",
            *Counter(one["event"] for one in events).items(),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=(tasks := {task.__name__: task for task in (carrier, receiver, week)}))
    parser.add_argument("--input", help="a sweep in which nothing changes (default: simulated)")
    arguments = parser.parse_args()
    tasks[arguments.task](arguments)
