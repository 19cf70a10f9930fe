"""The input in blocks, each with the mark from which a later watch would go on after it."""

import dataclasses
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from sslspec.io.live import Block, Complete, Gap
from sslspec.io.power import Power
from sslspec.io.recording import InDecibels, Segment
from sslspec.io.recordings.pauses import pause_seconds
from sslspec.watch.stream import rows_of

type Mark = dict[str, Any]  # `position` and the rows to `skip` after it; the `first` time of the input and the `last`
START: Mark = {"position": None, "skip": 0, "first": None, "last": None}


class Part(NamedTuple):
    segment: Segment
    continues: bool
    before: Mark
    after: Mark
    behind: bool = False

    def split(self, rows: int) -> "tuple[Part, Part]":
        """The second starts a stream of its own."""
        first = rows_of(self.segment, 0, rows)
        between = self.after | {
            "position": self.before["position"],
            "skip": self.before["skip"] + rows,
            "last": _last(first),
        }
        second = Part(rows_of(self.segment, rows, self.segment.rows), False, between, self.after)
        return Part(first, self.continues, self.before, between), second


type Item = Part | Gap | Complete


def parts_after(mark: Mark, items: Iterator[Block | Gap | Complete], row_seconds: float | None) -> Iterator[Item]:
    """`items` are those from the mark's position on. A first sweep takes `row_seconds`, or waits for the next."""
    skip, repeated_until, resumed = mark["skip"], -np.inf, mark["last"] is not None
    mark, waiting, is_first, follows = mark | {"skip": 0}, list[Part](), True, False
    for item in items:
        if not isinstance(item, Block):
            if isinstance(item, Complete) or item.time > repeated_until:
                yield item
            continue
        segment = item.segment
        times = segment.times(np.arange(segment.rows)) if segment.times and segment.dated else np.full(1, np.nan)
        if is_first and item.position is None:
            skip = 0
            if times[0] == mark["first"]:  # the same sweeps are piped in again
                repeated_until = mark["last"]
        after: Mark = {"position": item.position, "skip": 0, "last": _last(segment)}
        after["first"] = float(times[0]) if is_first else mark["first"]
        part = Part(segment, item.continues and follows, mark, after, item.behind)
        last, is_first = mark["last"], False
        seen = min(max(skip, int((times <= repeated_until).sum())), segment.rows)
        skip, mark = max(skip - seen, 0), after
        if seen == segment.rows:
            continue
        part, follows = part.split(seen)[1] if seen else part, True
        step = segment.row_seconds or row_seconds
        if resumed and not seen and (lost := times[0] - last) > pause_seconds(step or 0.0):
            yield Gap("paused", segment.source, last, float(lost))
        resumed, waiting = False, [*waiting, part]
        if step or segment.times is None:
            for one in waiting:
                yield one._replace(
                    segment=dataclasses.replace(one.segment, row_seconds=one.segment.row_seconds or step)
                )
            waiting = []
    yield from waiting


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """While input is waiting, a second core makes the spectra of the next part."""
    with ThreadPoolExecutor(1) as pool:
        held: list[Item] = []
        for item in items:
            if isinstance(item, Part) and item.behind:
                held.append(item._replace(segment=_read_by(pool, item.segment)))
                if len(held) > 1:
                    yield held.pop(0)
            else:
                yield from [*held, item]
                held = []
        yield from held


def _read_by(pool: ThreadPoolExecutor, segment: Segment) -> Segment:
    whole = pool.submit(segment.read_power, 0, segment.rows)

    def power(start: int, stop: int) -> Power:
        return Power(whole.result().values[start:stop], whole.result().reference_db)

    return dataclasses.replace(segment, read=InDecibels(power))


def _last(segment: Segment) -> float | None:
    return float(segment.times(np.array([segment.rows - 1]))[0]) if segment.times and segment.dated else None
