"""Track a recording on every core. The result is that of one stream through one tracker.

A worker finds what each window of a stretch holds, which takes nearly all the time. One tracker then follows those
sightings from stretch to stretch. The worker has followed them too, and measured what began and ended within its
stretch, so that only what crosses a border is left to measure.
"""

import dataclasses
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from sslspec.activity.tracker import Sighting, Tracker
from sslspec.activity.tracks import Track
from sslspec.activity.transmission import Transmission
from sslspec.activity.windows import FLOOR_WINDOWS, Windows, margin_rows, window_rows
from sslspec.io.power import Power
from sslspec.io.recording import Segment
from sslspec.io.tiles import TILE
from sslspec.io.workers import map_on_cores, usable_cores

_BUNDLE_PIXELS = 1 << 22  # short segments go to a worker together
_PIXELS_AT_ONCE = 1 << 25  # in the blocks of all workers


class Batch[Summary, Description](NamedTuple):
    blocks: list[tuple[Segment, int, Summary]]  # the next ones, each with its number of rows
    transmissions: list[Transmission]  # that have ended in them, without their samples
    descriptions: list[Description]


class _Stretch(NamedTuple):
    segment: int
    start: int
    stop: int
    reference_db: float | None  # of the segment's tracker


class _Tracked(NamedTuple):
    stretch: _Stretch
    summaries: list[tuple[int, Any]]
    sightings: list[Sighting]
    measured: dict[Hashable, tuple[Transmission, Any]]  # by their tracks' signatures


def track_on_cores[Summary, Description](
    segments: Sequence[Segment],
    summarise: Callable[[Segment, int, Power], Summary],
    describe: Callable[[Sequence[Transmission]], Sequence[Description]],
    share: Callable[..., Iterator[Any]] = map_on_cores,
) -> Iterator[Batch[Summary, Description]]:
    """The workers `summarise` each block of whole tiles, given its first row, and `describe` each transmission.

    `share` may stand in for `map_on_cores`.
    """

    def measured(tracker: Tracker, tracks: list[Track]) -> dict[Hashable, tuple[Transmission, Description]]:
        found = [tracker.measure(track) for track in tracks]
        bare = [dataclasses.replace(one, segment=None, baseband=None, keying=None) for one in found]  # type: ignore[arg-type]
        signatures = [track.signature for track in tracks]
        return dict(zip(signatures, zip(bare, describe(found) if found else (), strict=True), strict=True))

    def work_on(stretch: _Stretch) -> _Tracked:
        segment, done = segments[stretch.segment], _Tracked(stretch, [], [], {})
        tracker = Tracker(segment, stretch.start)
        if stretch.start:
            tracker.join_in(stretch.reference_db)

        def follow(sightings: Iterator[Sighting]) -> None:
            for sighting in sightings:
                done.sightings.append(sighting)
                ended = [one for one in tracker.follow(sighting) if not 0 < stretch.start >= one.top - tracker.gap]
                done.measured.update(measured(tracker, ended))

        for start in range(stretch.start, stretch.stop, rows := _block_rows(segment)):
            power = segment.read_power(start, min(start + rows, stretch.stop))
            done.summaries.append((len(power.values), summarise(segment, start, power)))
            follow(tracker.sight(power))
        more = stretch.stop < segment.rows
        follow(
            tracker.sight(segment.read_power(stretch.stop, stretch.stop + margin_rows(segment.bins)) if more else None)
        )
        return done

    pixels = sum(segment.rows * segment.bins for segment in segments)
    widest = max(_block_rows(segment) * segment.bins for segment in segments)
    cores = min(usable_cores(), pixels // _BUNDLE_PIXELS, _PIXELS_AT_ONCE // widest)
    # Small matrix products would leave BLAS's threads spinning on the other workers' cores.
    with threadpool_limits(1, "blas"):
        for bundle in share(lambda stretches: list(map(work_on, stretches)), _bundles(segments), cores):
            batch: Batch[Summary, Description] = Batch([], [], [])
            for stretch, summaries, sightings, known in bundle:
                segment = segments[stretch.segment]
                if not stretch.start:
                    tracker = Tracker(segment)
                ended = [track for sighting in sightings for track in tracker.follow(sighting)]
                known |= measured(tracker, [track for track in ended if track.signature not in known])
                batch.blocks.extend((segment, *summary) for summary in summaries)
                for found, description in (known[track.signature] for track in ended):
                    batch.transmissions.append(dataclasses.replace(found, segment=segment))
                    batch.descriptions.append(description)
            yield batch


def _block_rows(segment: Segment) -> int:
    return max(window_rows(segment.bins), TILE)


def _bundles(segments: Sequence[Segment]) -> Iterator[list[_Stretch]]:
    bundle, pixels = list[_Stretch](), 0
    for number, segment in enumerate(segments):
        rows = FLOOR_WINDOWS * window_rows(segment.bins)
        starts = [0, *range(rows, segment.rows - margin_rows(segment.bins) + 1, rows)]
        reference_db = _reference_db(segment) if len(starts) > 1 else None
        for start, stop in zip(starts, [*starts[1:], segment.rows], strict=True):
            bundle.append(_Stretch(number, start, stop, reference_db))
            if (pixels := pixels + (stop - start) * segment.bins) >= _BUNDLE_PIXELS:
                yield bundle
                bundle, pixels = [], 0
    if bundle:
        yield bundle


def _reference_db(segment: Segment) -> float | None:
    windows = Windows(segment)
    for start in range(0, segment.rows, rows := window_rows(segment.bins) + margin_rows(segment.bins)):
        for window in windows.feed(segment.read_power(start, min(start + rows, segment.rows))):
            if (reference_db := window.reference_db) is not None:
                return reference_db
    return None
