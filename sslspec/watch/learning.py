"""Learn from the start of a live input, as `explore` would from a file of it, but without keeping its rows."""

import dataclasses
import itertools
import logging
from collections.abc import Iterator

import numpy as np
from ml_collections import ConfigDict

from sslspec.activity.transmission import Transmission
from sslspec.errors import InputError
from sslspec.explore import recipe
from sslspec.io.recording import Recording, Segment
from sslspec.io.tiles import TileGrid
from sslspec.results.services import Services
from sslspec.results.transmissions import TransmissionTable, frame_of
from sslspec.runs.clustering.job import Cataloguer, cataloguer_of, services_of
from sslspec.runs.clustering.survey import blank_survey
from sslspec.watch.source import Item, Mark, Part
from sslspec.watch.stream import Stream

_logger = logging.getLogger(__name__)


def learn(config: ConfigDict, items: Iterator[Item], seconds: float) -> tuple[Cataloguer, Mark, Iterator[Item]]:
    """The model of the first `seconds` of input, the mark at their end, and the rest."""
    parts = (item for item in items if isinstance(item, Part))
    if not (part := next(parts, None)):
        raise InputError("the input ended before there was anything to learn from")
    _logger.info("Learning from the first %g minutes.", seconds / 60)
    services = services_of(Services(), config.data)
    learner = recipe.Learner(config, [part.segment], config.data.timezone or "UTC", None)
    table, segments, stream = TransmissionTable(), list[Segment](), Stream(part.segment)
    fft_size = part.segment.samples and part.segment.bins * (2 - part.segment.samples.is_complex)

    def add(found: list[Transmission]) -> None:
        if found:
            columns = learner.examine(found, learner.describer.describe(found))
            table.add(frame_of(found, [len(segments)] * len(found), len(table), **columns))

    def end_stream() -> None:
        segment, left = stream.end()
        add([dataclasses.replace(one, segment=segment) for one in left])
        segments.append(segment)

    rest: list[Part] = []
    while part:
        if not part.continues and stream.rows:
            end_stream()
            stream = Stream(part.segment)
        wanted = max(int(np.ceil(seconds / (step := part.segment.row_seconds or 1.0) - 1e-6)), 1)
        if wanted < part.segment.rows:
            part, *rest = part.split(wanted)
        power, ended = stream.add(part.segment)
        summary = learner.baseline.summarise(stream.segment, stream.rows - part.segment.rows, power)
        learner.baseline.take(stream.segment, summary)
        add(ended)
        mark, seconds = part.after, seconds - part.segment.rows * step
        if wanted <= part.segment.rows:
            break
        if not (part := next(parts, None)):
            _logger.warning("The input ended %g minutes early. The model is of what there was.", round(seconds / 60, 1))
    end_stream()
    recording = Recording(tuple(segments), "live", lambda: str(mark), config.data.timezone or "UTC", fft_size or None)
    fitted = learner.fitted(blank_survey(TileGrid(recording))._replace(table=table))
    return cataloguer_of(recipe, config, recording, fitted, services)[0], mark, itertools.chain(rest, items)
