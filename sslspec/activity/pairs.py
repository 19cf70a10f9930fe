"""How two pieces of one window stand to each other: the evidence from which `senders.py` tells whose each is."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from sslspec.activity.channeliser import Channeliser
from sslspec.activity.pieces import Piece
from sslspec.activity.profiles import lobe_around
from sslspec.activity.skirts import spill_bound
from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.units import ratio_of
from sslspec.activity.windows import Window
from sslspec.ops.vectors import unit_length

_COMPARED_ROWS = 256
_KEYING_ROWS = 16  # fading and automatic gain are slower
_VAGUE_ROWS = 8  # at most, of the ends of a faint piece
_TONE_ROWS = 65  # FSK uses both its tones within so many


class Correlation(NamedTuple):
    r: float = 0.0  # Pearson's
    sigmas: float = 0.0  # over its spread at all other lags, which allows for how slowly either changes
    size: int = 0

    @classmethod
    def of(cls, envelopes: np.ndarray, per_row: float, kept: np.ndarray | slice = slice(None)) -> "Correlation":
        """Of the keying of two envelopes (2, n), at the places `kept`."""
        both = (envelopes - ndimage.uniform_filter1d(envelopes, int(_KEYING_ROWS * per_row) | 1))[:, kept]
        if both.shape[1] < _KEYING_ROWS:
            return cls()
        size = fft.next_fast_len(both.shape[1], real=True)
        one, other = (fft.rfft(np.float32(unit_length(row - row.mean(dtype=float))), size) for row in both)
        by_lag = fft.irfft(one * other.conj(), size)
        median = float(np.partition(np.abs(by_lag), size // 2)[size // 2])
        return cls(by_lag.item(0), by_lag.item(0) / (1.48 * median + 1e-300), both.shape[1])

    @property
    def together(self) -> bool:
        return self.r > THRESHOLDS.least_correlation and self.sigmas > THRESHOLDS.keyed_sigmas

    @property
    def in_turns(self) -> bool:
        """A preamble of alternating tones correlates as well at many lags, but no two senders keep it up so closely."""
        significant = self.r < -THRESHOLDS.least_correlation / 3 and self.sigmas < -THRESHOLDS.keyed_sigmas
        return significant or (self.r < -0.7 and self.size > _COMPARED_ROWS)


@dataclasses.dataclass(frozen=True, eq=False)
class Pair:
    """A piece, and a `host` with more energy. In the window, `weight` is low where a stronger signal hides the rest."""

    piece: Piece
    host: Piece
    window: Window
    channeliser: Channeliser | None

    @functools.cached_property
    def gap(self) -> int:
        """The bins between their cores; negative if those overlap."""
        return max(self.piece.left, self.host.left) - min(self.piece.right, self.host.right)

    @property
    def widths(self) -> int:
        return self.piece.width + self.host.width

    @property
    def shared_rows(self) -> tuple[int, int]:
        return max(self.piece.top, self.host.top), min(self.piece.bottom, self.host.bottom)

    @property
    def shared(self) -> float:
        """The share of their joint time in which both are there."""
        top, bottom = self.shared_rows
        return (bottom - top) / (max(self.piece.bottom, self.host.bottom) - min(self.piece.top, self.host.top))

    @property
    def within(self) -> bool:
        """Whether the piece is there only while the host is."""
        slack = 1 + (self.piece.bottom - self.piece.top) // 8  # the ends of a faint piece are vague
        return self.piece.top >= self.host.top - slack and self.piece.bottom <= self.host.bottom + slack

    @property
    def rows_are_brief(self) -> bool:
        """So brief that two senders seldom start and stop in the same ones. Those of audio are not."""
        return self.channeliser is None or self.channeliser.row_seconds < THRESHOLDS.packet_gap_s / 4

    @functools.cached_property
    def switched(self) -> bool:
        """Whether they start and stop together, and at least one of the two is seen in the window."""
        piece, host = self.piece, self.host
        slack = 1 + min((piece.bottom - piece.top) // 16, _VAGUE_ROWS) * (self.channeliser is not None)
        together = max(abs(piece.top - host.top), abs(piece.bottom - host.bottom)) <= slack
        seen = min(piece.top, host.top) > slack or max(piece.bottom, host.bottom) < len(self.window.ratio) - slack
        return together and seen and self.rows_are_brief

    def weaker_by(self, decibels: float) -> bool:
        return self.piece.level * ratio_of(decibels) < self.host.level

    @property
    def alike(self) -> bool:
        """In their peaks or, if they are there together, in their mean power: a preamble has peaks of its own."""
        densities = sorted(one.power.sum() / one.width for one in (self.piece, self.host))
        if self.shared > 0.8 and densities[1] < densities[0] * ratio_of(THRESHOLDS.alike_db):
            return True
        return not self.weaker_by(THRESHOLDS.alike_db) and self.weaker_by(-THRESHOLDS.alike_db)

    @property
    def near(self) -> bool:
        """Whether the host's spill could be this strong here, if it switched all the time."""
        return bool(
            self.piece.level < 4 * spill_bound(self.host.level, self.host.width, self.host.width / 2 + self.gap)
        )

    @functools.cached_property
    def mirrored(self) -> bool:
        """Whether the piece is the host's conjugate, on the other side of the centre: a receiver's image of it."""
        if not (self.channeliser and self.channeliser.is_complex):
            return False
        mirror, (top, bottom) = self.channeliser.fft_size + 1 - self.host.centre, self.shared_rows
        if abs(self.piece.centre - mirror) > self.host.width / 2 + 1 or bottom <= top:
            return False
        rows = self.window.first_row + top, self.window.first_row + min(bottom, top + _COMPARED_ROWS)
        both = [self.channeliser.tune(*rows, centre, self.host.width).samples for centre in (self.host.centre, mirror)]
        return bool(abs(both[0] @ both[1]) > THRESHOLDS.least_correlation * np.prod(np.linalg.norm(both, axis=1)))

    @property
    def stacked(self) -> bool:
        """Whether one was found on top of the other, which is steady."""
        pairs = (self.piece, self.host), (self.host, self.piece)
        return self.gap <= 0 and any(low.level < 2 * top.beneath * max(top.width / low.width, 1) for top, low in pairs)

    @functools.cached_property
    def covered(self) -> bool:
        """Whether a stronger signal hides what lies between them."""
        left = min(self.piece.right, self.host.right)
        between = self.window.weight[self.piece.top : self.piece.bottom, left : left + self.gap]
        return self.gap > 0 and bool(between.mean() < 0.5)

    @functools.cached_property
    def valley(self) -> bool:
        """Whether the piece has a peak of its own, with a valley between that and the host's."""
        piece, host = self.piece, self.host
        left, rows = min(piece.left, host.left), piece.rows()
        spectrum = self.window.ratio[rows, left : max(piece.right, host.right)].mean(0)
        own, other = (
            one.left - left + int(spectrum[one.left - left : one.right - left].argmax()) for one in (piece, host)
        )
        low, high = lobe_around(spectrum, own, self.window.floor.noise.looks(len(rows), 1))
        return not low <= other < high and not host.left - left <= own < host.right - left

    @functools.cached_property
    def keyed_by_row(self) -> Correlation:
        top, bottom = self.shared_rows
        inner = [one.power[top + 1 - one.top : max(bottom - 1, top + 1) - one.top] for one in (self.piece, self.host)]
        return Correlation.of(np.sqrt(np.stack(inner)), 1) if bottom - top > _KEYING_ROWS else Correlation()

    @functools.cached_property
    def keyed(self) -> Correlation:
        """Of their envelopes, from the samples if there are any."""
        (top, bottom), both = self.shared_rows, (self.piece, self.host)
        masks = [one.on[top - one.top : bottom - one.top] for one in both]
        if self.channeliser is None:  # stations fade together, but never take turns
            turns = np.count_nonzero(np.diff(masks[0])) >= 8 and np.mean(masks[0] != masks[1]) > 0.9
            return Correlation(-1.0, -np.inf, bottom - top) if turns else Correlation()
        # Between packets both are off, which would hide that they take turns within one.
        on = np.logical_or(*masks) & np.logical_and(*(ndimage.maximum_filter1d(mask, _TONE_ROWS) for mask in masks))
        if not on.any():
            return Correlation()
        top, on = self.window.first_row + top + int(on.argmax()), on[on.argmax() :][:_COMPARED_ROWS]
        width = min(abs(self.piece.centre - self.host.centre), 2 * max(one.width for one in both) + 8)
        envelopes = np.abs([self.channeliser.tune(top, top + len(on), one.centre, width).samples for one in both])
        inside, count = np.concatenate([[False], on[:-2] & on[1:-1] & on[2:], [False]]), envelopes.shape[1]
        return Correlation.of(envelopes, count / len(on), inside[np.arange(count) * len(on) // count].nonzero()[0])
