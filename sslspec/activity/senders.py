"""Which pieces of a window come from one sender: tones, lobes, and a receiver's ghosts of a strong signal."""

import dataclasses
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from sslspec.activity.channeliser import Channeliser
from sslspec.activity.noise_statistics import NoiseStatistics
from sslspec.activity.pieces import Piece
from sslspec.activity.profiles import lobe_around
from sslspec.activity.skirts import spill_bound
from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.units import ratio_of

_NEAREST = 4
_COMPARED_ROWS = 256
_TONE_ROWS = 65  # FSK uses both its tones within so many
_KEYED_SIGMAS = 4.0
_LEAST_CORRELATION = 0.3  # less comes of a shared gain or of shared interference


class _Correlation(NamedTuple):
    r: float = 0.0  # Pearson's
    sigmas: float = 0.0  # over its spread at all other lags, which allows for how slowly either changes
    size: int = 0

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray) -> "_Correlation":
        size, both = fft.next_fast_len(len(first), real=True), np.stack([first, second]).astype(float)
        both -= both.mean(1, keepdims=True)
        spectra = fft.rfft(both / (np.linalg.norm(both, axis=1, keepdims=True) + 1e-150), size)
        by_lag = fft.irfft(spectra[0] * spectra[1].conj(), size)
        return cls(float(by_lag[0]), float(by_lag[0] / (1.48 * np.median(np.abs(by_lag)) + 1e-300)), len(first))

    @property
    def together(self) -> bool:
        return self.r > _LEAST_CORRELATION and self.sigmas > _KEYED_SIGMAS

    @property
    def in_turns(self) -> bool:
        """A preamble of alternating tones correlates as well at many lags, but no two senders keep it up so closely."""
        return (self.r < -_LEAST_CORRELATION / 3 and self.sigmas < -_KEYED_SIGMAS) or (
            self.r < -0.7 and self.size > 256
        )


@dataclasses.dataclass(frozen=True)
class Senders:
    rows: int  # of the window
    first_row: int  # of the window, within its segment
    power: np.ndarray  # (rows, bins) over the noise
    noise: NoiseStatistics
    hidden: np.ndarray  # (rows, bins): below 1/2 where a stronger signal hides what else is there
    channeliser: Channeliser | None

    def group(self, pieces: list[Piece]) -> list[Piece]:
        """One piece for each sender."""
        senders = sorted(pieces, key=lambda piece: -piece.power.sum())
        while len(fewer := self._joined(senders)) < len(senders):  # a host that has grown may reach further ones
            senders = fewer
        return senders

    def _joined(self, pieces: list[Piece]) -> list[Piece]:
        senders: list[Piece] = []
        for piece in pieces:
            hosts = [host for host in senders if host.top - 2 <= piece.bottom and piece.top <= host.bottom + 2]
            hosts.sort(key=lambda host: _gap(piece, host))
            if host := next((host for host in hosts[:_NEAREST] if self._is_part(piece, host)), None):
                host.add(piece)
            elif not (host := next((host for host in hosts if self._is_ghost(piece, host)), None)):
                senders.append(piece)
            elif (
                piece.energy.first_bin <= host.energy.stop_bin + piece.width
                and host.energy.first_bin <= piece.energy.stop_bin + piece.width
            ):
                host.energy = host.energy.joined(piece.energy, same_rows=True)  # more of its skirts
        return senders

    def _is_part(self, piece: Piece, host: Piece) -> bool:
        """Whether it is more of the host's core: a tone, a lobe between two notches, or a stretch of a sweep."""
        gap, widths = _gap(piece, host), piece.width + host.width
        alike = abs(np.log(piece.level / host.level)) < np.log(ratio_of(THRESHOLDS.alike_db))
        if (gap <= 0 and (_stands_on(piece, host) or _stands_on(host, piece))) or _shared(piece, host) <= 0:
            return False
        switched = self._switched_together(piece, host)
        covered = gap > 0 and self.hidden[piece.top : piece.bottom, _between(piece, host)].mean() < 0.5
        if not alike:
            return False
        if switched and self._rows_are_brief and (gap < widths / 8 + 1 or (covered and gap < widths)):
            return True
        if _within(piece, host) and piece.width <= 2 * host.width:
            brief = piece.bottom - piece.top < (host.bottom - host.top) / 2
            if -gap >= piece.width / 2 or (
                gap <= 0 and (brief or piece.width <= host.width / 3) and not self._stands_apart(piece, host)
            ):
                return True
        if _shared(piece, host) < 0.5:
            return False
        if covered and gap < widths / 16:
            return True
        if self._rows_are_brief and gap <= 1 and max(piece.on.mean(), host.on.mean()) < 0.7:
            return True
        # The tones of FSK take turns, and the lines of a keyed carrier, which lie close, come and go together.
        keyed = self._keyed_together(piece, host)
        if keyed.r > 0:
            return self._rows_are_brief and (gap < widths or covered) and keyed.together
        if not self._rows_are_brief:  # so few symbols prove less
            return keyed.in_turns and keyed.r < -2 * _LEAST_CORRELATION
        return keyed.in_turns or (switched and keyed.r < -_LEAST_CORRELATION / 2 and keyed.r**2 * keyed.size > 25)

    def _is_ghost(self, piece: Piece, host: Piece) -> bool:
        """Whether it is the host's spill, or its image or a harmonic in the receiver."""
        if self._is_splash(piece, host):
            return True
        if not _within(piece, host) or piece.level > host.level / 2:
            return False
        gap, switched = _gap(piece, host), self._switched_together(piece, host)
        near = piece.level < 4 * spill_bound(host.level, host.width, host.width / 2 + gap)
        if gap <= host.width / 2 and self._flares(piece, host):
            return True
        far_weaker = piece.level * ratio_of(THRESHOLDS.alike_db) < host.level
        beside = piece.width <= host.width and gap <= (host.width / 2 if far_weaker else 1)
        if near and beside and not self._stands_apart(piece, host):
            return True
        if switched and self._rows_are_brief and gap <= 1:
            return True
        if self.channeliser is None or not self.channeliser.is_complex:
            return False
        mirror = abs(piece.centre + host.centre - self.channeliser.fft_size - 1) < host.width / 2 + 1
        faint = piece.level * ratio_of(THRESHOLDS.image_db) < host.level
        if (mirror and (switched or faint)) or (
            faint and _shared(piece, host) > 0.75 and piece.bottom - piece.top < self.rows
        ):
            return True
        if near and (switched or host.power.std() > host.power.mean() / 2):  # only what switches splashes
            return True
        own = piece.runs()
        with_host = (np.abs(own[:, :, None] - host.runs().ravel()).min(2) <= 2)[(own > 0) & (own < self.rows)]
        follows = switched or (with_host.size and with_host.mean() > 0.9)
        if follows and (faint or self.channeliser.clipped(*self._span(piece))):
            return True
        rows = slice(max(piece.top, host.top) + 1, min(piece.bottom, host.bottom) - 1)
        if rows.stop - rows.start < 16:
            return False
        envelopes = [np.sqrt(one.power[rows.start - one.top : rows.stop - one.top]) for one in (piece, host)]
        return _Correlation.of(*envelopes).together

    def _is_splash(self, piece: Piece, host: Piece) -> bool:
        """Whether it is a crumb near the host that comes and goes at the host's own edges."""
        if self.channeliser is None or piece.power.sum() > THRESHOLDS.crumb_share * host.power.sum():
            return False
        edges = host.runs().ravel()
        at_edges = np.abs(np.array([[piece.top], [piece.bottom]]) - edges[(edges > 0) & (edges < self.rows)]) <= 2
        return bool(at_edges.any(1).all()) and _gap(piece, host) <= host.width

    def _flares(self, piece: Piece, host: Piece) -> bool:
        """Whether it is a moment in which the skirt of the host is higher than usual, as in a loud passage of FM."""
        if 8 * piece.on.sum() > host.on.sum():
            return False
        bins = self.power[:, piece.left : piece.right]
        now, usual = (bins[one.top + np.flatnonzero(one.on)].mean() for one in (piece, host))
        return bool(now < usual * ratio_of(THRESHOLDS.alike_db))

    def _stands_apart(self, piece: Piece, host: Piece) -> bool:
        """Whether it has a peak of its own, with a valley between that and the host's."""
        left, rows = min(piece.left, host.left), piece.top + np.flatnonzero(piece.on)
        spectrum = self.power[rows, left : max(piece.right, host.right)].mean(0)
        own, other = (
            one.left - left + int(spectrum[one.left - left : one.right - left].argmax()) for one in (piece, host)
        )
        low, high = lobe_around(spectrum, own, self.noise.looks(len(rows), 1))
        return not low <= other < high and not host.left - left <= own < host.right - left

    def _switched_together(self, piece: Piece, host: Piece) -> bool:
        """Whether they start and stop together, and at least one of the two is seen in the window."""
        slack = 1 + (piece.bottom - piece.top) // 16 * (self.channeliser is not None)
        together = max(abs(piece.top - host.top), abs(piece.bottom - host.bottom)) <= slack
        return together and (min(piece.top, host.top) > slack or max(piece.bottom, host.bottom) < self.rows - slack)

    @property
    def _rows_are_brief(self) -> bool:
        """So brief that two senders seldom start and stop in the same ones. Those of audio are not."""
        return self.channeliser is None or self.channeliser.is_complex

    def _span(self, piece: Piece) -> tuple[int, int]:
        return self.first_row + piece.top, self.first_row + min(piece.bottom, piece.top + _COMPARED_ROWS)

    def _keyed_together(self, piece: Piece, host: Piece) -> _Correlation:
        """Of their envelopes, from the samples if there are any."""
        top, bottom = max(piece.top, host.top), min(piece.bottom, host.bottom)
        if self.channeliser is None:  # stations fade together, but never take turns
            masks = [one.on[top - one.top : bottom - one.top] for one in (piece, host)]
            turns = np.count_nonzero(np.diff(masks[0])) >= 8 and np.mean(masks[0] != masks[1]) > 0.9
            return _Correlation(-1.0, -np.inf, bottom - top) if turns else _Correlation()
        # Between packets both are off, which would hide that they take turns within one.
        masks = [one.on[top - one.top : bottom - one.top] for one in (piece, host)]
        on = np.logical_or(*masks) & np.logical_and(*(ndimage.maximum_filter1d(mask, _TONE_ROWS) for mask in masks))
        if not on.any():
            return _Correlation()
        top, on = top + int(on.argmax()), on[on.argmax() :][:_COMPARED_ROWS]
        width = min(abs(piece.centre - host.centre), 2 * max(piece.width, host.width) + 8)
        rows = self.first_row + top, self.first_row + top + len(on)
        envelopes = [np.abs(self.channeliser.tune(*rows, one.centre, width).samples) for one in (piece, host)]
        # Fading and automatic gain are slower than any keying.
        envelopes = [
            one - ndimage.uniform_filter1d(one, len(one) * _TONE_ROWS // 4 // len(on) + 1) for one in envelopes
        ]
        inside = on & np.append(on[1:], False) & np.append(False, on[:-1])
        kept = inside[np.arange(len(envelopes[0])) * len(on) // len(envelopes[0])]
        return _Correlation.of(envelopes[0][kept], envelopes[1][kept]) if kept.sum() >= 16 else _Correlation()


def _between(one: Piece, other: Piece) -> slice:
    return slice(min(one.right, other.right), max(one.left, other.left))


def _gap(one: Piece, other: Piece) -> int:
    """The bins between their cores; negative if those overlap."""
    return max(one.left, other.left) - min(one.right, other.right)


def _shared(one: Piece, other: Piece) -> float:
    """The share of their joint time in which both are there."""
    return (min(one.bottom, other.bottom) - max(one.top, other.top)) / (
        max(one.bottom, other.bottom) - min(one.top, other.top)
    )


def _within(piece: Piece, host: Piece) -> bool:
    slack = 1 + (piece.bottom - piece.top) // 8  # the ends of a faint piece are vague
    return piece.top >= host.top - slack and piece.bottom <= host.bottom + slack


def _stands_on(piece: Piece, steady: Piece) -> bool:
    return steady.level < 2 * piece.beneath * max(piece.width / steady.width, 1)
