"""Follow pieces from window to window, until each transmission ends."""

import collections
import dataclasses
from collections.abc import Hashable

import numpy as np

from sslspec.activity.channeliser import Baseband
from sslspec.activity.pieces import Energy, Piece
from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.units import ratio_of


@dataclasses.dataclass(eq=False)
class Track:
    """All that is kept of an open transmission. Rows count within the segment, and stops are exclusive."""

    top: int
    bottom: int
    left: int
    right: int
    last: Piece
    energy: Energy
    heard_until: int  # later than `bottom` while a stronger signal hides it
    on_rows: int = 0
    area: int = 0  # of its pieces' cores while on, in pixels
    peak_power: float = 0.0  # of its strongest row
    moments: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(3))  # of the rows' centroids, by power
    pauses: collections.Counter[int] = dataclasses.field(default_factory=collections.Counter)  # by their rows
    room: float = np.inf  # the least of its pieces'
    rows_read: int = 0  # of the segment, when it ended
    opening: "Track | None" = None  # a long one as it was when all the samples that are kept of it had come
    baseband: Baseband | None = None
    tuned_bin: float = 0.0
    clipped: bool = False

    @property
    def signature(self) -> Hashable:
        """Equal for two tracks of a segment only if they are made of the same pieces."""
        box = self.top, self.bottom, self.left, self.right
        return *box, self.heard_until, self.rows_read, self.area, self.peak_power, self.moments.tobytes()


class Tracks:
    """The open transmissions of one segment. Pieces at most `gap` rows apart may belong to one."""

    def __init__(self, gap: int) -> None:
        self.open: list[Track] = []
        self._gap = gap

    def add(self, pieces: list[Piece], first_row: int, own: slice) -> list[Track]:
        """Take the `own` rows of a window that starts at `first_row`, and give out the tracks that have ended."""
        ended: list[Track] = []
        for piece in sorted(pieces, key=lambda piece: (max(piece.top, own.start), -piece.level)):
            start = max(own.start - piece.top, 0)
            rows = start + np.flatnonzero(piece.on[start : max(own.stop - piece.top, 0)])
            if len(rows):
                ended += self._close(first_row + max(piece.top, own.start))
                self._link(piece, rows, first_row + piece.top)
        return ended + self._close(first_row + own.stop)

    def _close(self, row: int) -> list[Track]:
        ended = [track for track in self.open if track.heard_until + self._gap < row]
        if ended:
            self.open = [track for track in self.open if track.heard_until + self._gap >= row]
        return ended

    def _link(self, piece: Piece, rows: np.ndarray, origin: int) -> None:
        top, bottom = origin + int(rows[0]), origin + int(rows[-1]) + 1
        near = [track for track in self.open if track.left <= piece.right and piece.left <= track.right]
        fitting = [track for track in near if self._continues(track, piece, top)]
        fitting.sort(key=lambda track: abs(np.log(track.last.level / piece.level)))
        if fitting:
            track = fitting[0]
            track.energy = track.energy.joined(piece.energy, same_rows=False)
            if top > track.heard_until:
                track.pauses[top - track.bottom] += 1
        else:
            self.open.append(track := Track(top, top, piece.left, piece.right, piece, piece.energy, top))
        power, centroid = piece.power[rows], piece.centroid[rows]
        fresh = rows[origin + rows >= track.bottom] if track.on_rows >= track.bottom - track.top else rows
        track.on_rows = min(track.on_rows + len(fresh), max(track.bottom, bottom) - track.top)
        track.room = min(track.room, piece.room)
        track.area += len(fresh) * piece.width
        track.peak_power = max(track.peak_power, float(power.max()))
        track.moments += (power.sum(), power @ centroid, power @ centroid**2)
        pauses = np.diff(rows) - 1
        track.pauses.update(pauses[pauses > 0].tolist())
        track.left, track.right = min(track.left, piece.left), max(track.right, piece.right)
        if bottom >= track.bottom:
            track.bottom, track.heard_until, track.last = bottom, max(bottom, track.heard_until), piece
        for other in near:
            hides = piece.left <= other.last.centre <= piece.right and piece.level > other.last.level
            if (
                other is not track
                and hides
                and top <= other.heard_until + 1
                and other.bottom - other.top > bottom - top
            ):
                other.heard_until = max(other.heard_until, bottom + 1)

    def _continues(self, track: Track, piece: Piece, top: int) -> bool:
        last, waited = track.last, top - track.heard_until
        weaker, stronger = sorted((last, piece), key=lambda one: one.level)
        if waited > self._gap or weaker.level < 2 * stronger.beneath * stronger.width / min(stronger.width, 3):
            return False
        alike = weaker.level * ratio_of(THRESHOLDS.alike_db) > stronger.level
        grazed = weaker.level * ratio_of(THRESHOLDS.core_db) > stronger.level
        shared = min(last.right, piece.right) - max(last.left, piece.left)
        if shared >= 0.4 * max(last.width, piece.width):
            # A ramp or a fade is brief. What is far weaker and lasts, or comes later, is another sender.
            length = track.bottom - track.top if weaker is last else piece.bottom - piece.top
            return alike or (length <= max(self._gap / 4, 2) and waited <= 2) or (length <= 2 and grazed)
        if not alike:  # a row that only grazes a pulse shows a part of its band
            return (
                grazed
                and weaker.bottom - weaker.top <= 2 <= self._gap
                and shared >= 0.8 * weaker.width >= stronger.width / 16
            )
        widths, lengths = sorted((last.width, piece.width)), sorted(one.bottom - one.top for one in (last, piece))
        follows = top >= track.bottom - 2
        if follows and waited <= 1 and shared >= 0 and widths[1] <= 4 * widths[0] and lengths[1] <= 16 * lengths[0]:
            return True  # it glides or steps on, as a chirp does
        # A signal that moves within its band, or is pulsed, may show only a part of it at a time.
        band, inside = track.right - track.left, min(track.right, piece.right) - max(track.left, piece.left)
        moving = follows or track.area < 0.6 * (track.bottom - track.top) * band
        return moving and inside >= 0.8 * min(band, piece.width) and band / 16 <= piece.width <= 8 * band
