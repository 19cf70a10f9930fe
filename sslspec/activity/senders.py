"""Which pieces of a window come from one sender.

A *part* is more of its host's core, and widens it. A *ghost* is what the host's edges or the receiver make of it
elsewhere, and is dropped. Each rule stands for one physical cause.
"""

from collections.abc import Callable

import numpy as np

from sslspec.activity.channeliser import Channeliser
from sslspec.activity.pairs import Pair
from sslspec.activity.pieces import Piece
from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.units import ratio_of
from sslspec.activity.windows import Window

_NEAREST = 4  # hosts of which a piece may be a part
_BURST_ROWS = 64  # two senders seldom share so brief a moment, though they may share a longer slot
_WIDEST_SHIFT_HZ = 300e3  # between tones that are narrower than their distance; sensors reach about 200 kHz
_GRAZED_ROWS = 2  # by which a row's window blurs an edge


def one_for_each_sender(pieces: list[Piece], window: Window, channeliser: Channeliser | None) -> list[Piece]:
    pieces = [piece for piece in pieces if channeliser is None or not _is_impulse(piece, window)]
    senders = sorted(pieces, key=lambda piece: -piece.power.sum())
    known: dict[tuple, Pair] = {}

    def pair_of(piece: Piece, host: Piece) -> Pair:
        key = piece, piece.parts, host, host.parts  # a pair keeps its evidence until either grows
        return known.get(key) or known.setdefault(key, Pair(piece, host, window, channeliser))

    while len(fewer := _joined(senders, pair_of)) < len(senders):  # a grown host may reach further ones
        senders = fewer
    return senders


def _joined(pieces: list[Piece], pair_of: Callable[[Piece, Piece], Pair]) -> list[Piece]:
    senders: list[Piece] = []
    for piece in pieces:
        hosts = (
            one for one in senders if one.top - _GRAZED_ROWS <= piece.bottom and piece.top <= one.bottom + _GRAZED_ROWS
        )
        pairs = sorted((pair_of(piece, host) for host in hosts), key=lambda pair: pair.gap)
        if part := next(filter(_is_part, pairs[:_NEAREST]), None):
            part.host.add(piece)
        elif ghost := next(filter(_is_ghost, pairs), None) or _in_step(pairs):
            own, skirts = piece.energy, ghost.host.energy
            if (
                ghost.within
                and max(own.first_bin, skirts.first_bin) - min(own.stop_bin, skirts.stop_bin) <= piece.width
            ):
                ghost.host.energy = skirts.joined(own, same_rows=True)
        else:
            senders.append(piece)
    return senders


def _is_part(pair: Pair) -> bool:
    if pair.switched and -pair.gap >= pair.piece.width:  # a pilot, or a line of its spectrum
        return True
    return (
        pair.alike
        and not pair.stacked
        and (_is_lobe(pair) or _is_preamble(pair) or _is_remainder(pair) or _is_swept(pair) or _is_tone(pair))
    )


def _is_lobe(pair: Pair) -> bool:
    """A notch, or a stronger signal that crosses it, has cut the host in two."""
    if pair.switched:
        return pair.gap < pair.widths / 8 + 1 or (pair.covered and pair.gap < pair.widths)
    return pair.shared >= 0.5 and pair.gap < pair.widths / 16 and pair.covered


def _is_preamble(pair: Pair) -> bool:
    """A packet begins on one of its tones, which is then found apart from the others, for its whole length."""
    piece, host = pair.piece, pair.host
    ends_together = abs(piece.bottom - host.bottom) <= _GRAZED_ROWS < len(pair.window.ratio) - host.bottom
    inside = -pair.gap > min(piece.width, host.width) / 2
    return pair.channeliser is not None and pair.rows_are_brief and ends_together and inside and pair.shared >= 0.5


def _is_remainder(pair: Pair) -> bool:
    """The host's box has missed a stretch of it, or a moment in which it was wider."""
    piece, host = pair.piece, pair.host
    if not pair.within or pair.shared <= 0 or piece.width > 2 * host.width:
        return False
    small = pair.shared < 0.5 or piece.width <= host.width / 3
    return -pair.gap >= piece.width / 2 or (pair.gap <= 0 and small and not pair.valley)


def _is_swept(pair: Pair) -> bool:
    """The host moves, as a chirp does, and is nowhere else while it is here."""
    piece, host = pair.piece, pair.host
    if not pair.rows_are_brief or pair.gap > pair.widths / 8 + 1:
        return False
    if pair.shared >= 0.5 and max(piece.on.mean(), host.on.mean()) < 0.7:
        return True
    rows = piece.rows() - host.top
    meanwhile = host.power[rows[(rows >= 0) & (rows < len(host.on))]].sum() / len(rows)
    return pair.channeliser is not None and host.wander > 0.2 and meanwhile < host.power[host.on].mean() / 2


def _is_tone(pair: Pair) -> bool:
    """The tones of FSK take turns, and the lines of a keyed carrier, which lie close, come and go together."""
    is_far = pair.channeliser and pair.gap > max(2 * pair.widths, _WIDEST_SHIFT_HZ / pair.channeliser.bin_hz)
    if pair.shared < 0.5 or is_far:
        return False
    keyed, least = pair.keyed, THRESHOLDS.least_correlation
    if not pair.rows_are_brief:  # so few symbols prove less
        return keyed.in_turns and keyed.r < -2 * least
    if keyed.r > 0:
        return keyed.together and (pair.gap < pair.widths or pair.covered)
    return keyed.in_turns or (
        pair.switched and keyed.r < -least / 2 and keyed.r**2 * keyed.size > THRESHOLDS.keyed_sigmas**2
    )


def _is_ghost(pair: Pair) -> bool:
    if not pair.within or not pair.weaker_by(THRESHOLDS.valley_db):
        return _is_splash(pair)
    if _is_skirt(pair) or _is_splash(pair):
        return True
    if pair.mirrored:
        return True
    if pair.channeliser is None or not pair.rows_are_brief:
        return False
    # What is keyed splashes all the time. A receiver's harmonics are keyed with it, wherever they fall.
    steps = np.abs(np.diff(pair.host.power))
    return (pair.near and steps.sum() > pair.host.power.sum() / 8) or pair.keyed_by_row.together


def _is_skirt(pair: Pair) -> bool:
    """It lies on the host's flank: with no peak of its own, or for a moment, as in a loud passage of FM."""
    piece, host = pair.piece, pair.host
    if pair.switched and pair.gap <= 1:
        return True
    if piece.width > host.width or pair.gap > max(host.width / 2, 1):
        return False
    if 8 * piece.on.sum() <= host.on.sum():
        now, usual = (pair.window.ratio[one.rows(), piece.left : piece.right].mean() for one in (piece, host))
        if now < usual * ratio_of(THRESHOLDS.alike_db):
            return True
    return pair.near and (pair.gap <= 1 or not pair.alike) and not pair.valley


def _is_splash(pair: Pair) -> bool:
    """A crumb near the host, which comes and goes at the host's own edges."""
    piece, host = pair.piece, pair.host
    if (
        pair.channeliser is None
        or pair.gap > host.width
        or piece.power.sum() > THRESHOLDS.crumb_share * host.power.sum()
    ):
        return False
    edges = host.runs().ravel()
    edges = edges[(edges > 0) & (edges < len(pair.window.ratio))]
    return all((np.abs(edges - edge) <= _GRAZED_ROWS).any() for edge in (piece.top, piece.bottom))


def _in_step(pairs: list[Pair]) -> Pair | None:
    """A side lobe or a product of distortion is on just when stronger signals are. It may have several in turn."""
    if not pairs or pairs[0].channeliser is None or not pairs[0].rows_are_brief:
        return None
    piece, window, channeliser = pairs[0].piece, pairs[0].window, pairs[0].channeliser
    rows, causes = piece.rows(), []
    if len(rows) > 0.8 * len(window.ratio):
        return None
    explained = np.zeros(len(rows), bool)
    for pair in pairs:
        if not pair.weaker_by(THRESHOLDS.valley_db):
            continue
        own, brief = pair.host.rows(), pair.switched or pair.host.longest_run <= _BURST_ROWS
        meanwhile = np.searchsorted(own, rows - _GRAZED_ROWS) < np.searchsorted(own, rows + _GRAZED_ROWS, "right")
        share = meanwhile.sum() / len(own)
        span = window.first_row + pair.host.top, window.first_row + pair.host.bottom
        lobe = brief and share > 0.3 and pair.near and not pair.alike
        distortion = share > 0.7 and (
            (brief and pair.weaker_by(THRESHOLDS.distortion_db)) or channeliser.clipped(*span)
        )
        if lobe or distortion:
            explained |= meanwhile
            causes.append(pair)
    if not causes:
        return None
    # By power and not by rows, as the noise lengthens a faint piece.
    power = np.maximum(window.ratio[rows, piece.left : piece.right].mean(1) - 1, 0)
    return causes[0] if power[explained].sum() > 2 * power[~explained].sum() else None


def _is_impulse(piece: Piece, window: Window) -> bool:
    """A faint piece in rows that are lifted right across the band, as by the sparks of a power supply."""
    if piece.level > ratio_of(THRESHOLDS.impulse_db) or 4 * piece.on.sum() > len(window.ratio):
        return False
    return bool(np.median(window.ratio[piece.rows()].mean(0)) > 1 + piece.level / 8)
