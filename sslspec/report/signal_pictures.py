"""Pictures of single signals, for a person to label them by."""

import html
import io
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sslspec.report.page_signals import SHORT_FRAME, Excerpt, spectra, spectrogram_db

_COLUMNS = 512


def draw_signals(excerpts: Iterable[Excerpt]) -> Iterator[bytes]:
    """A PNG of each, in seconds and hertz if the rate is known."""
    figures: dict[tuple[int, ...], Figure] = {}  # making axes takes longer than drawing in them
    for excerpt in excerpts:
        draw, widths = _layout(excerpt)
        if (figure := figures.get(widths)) is None:
            figure = figures[widths] = Figure(figsize=(9, 2), dpi=90)
            figure.subplots_adjust(0.05, 0.12, 0.99, 0.87, 0.2)
            figure.subplots(1, len(widths), width_ratios=widths)
            for axes in figure.axes:
                axes.tick_params(labelsize=7)
        for axes in figure.axes:
            for drawn in [*axes.lines, *axes.images]:
                drawn.remove()
            axes.set_prop_cycle(None)
            axes.relim()
        for axes, title in zip(figure.axes, draw(excerpt, *figure.axes), strict=True):
            axes.set_title(title, fontsize=9, y=1)  # to find a place for it, every tick would be laid out again
        picture = io.BytesIO()
        figure.savefig(picture, format="png")
        yield picture.getvalue()


def contact_sheet(captions: Sequence[str], pictures: Sequence[str]) -> str:
    """A page that shows the files `pictures` one under the other."""
    figures = "".join(
        f'<figure><figcaption>{html.escape(caption)}</figcaption><img src="{html.escape(picture)}" alt=""></figure>\n'
        for caption, picture in zip(captions, pictures, strict=True)
    )
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>What to label next</title>\n'
        "<style>body{font:15px system-ui;margin:2em}img{max-width:100%}</style>\n<h1>What to label next</h1>\n"
        f"<p>Write each one's class into the label column of suggestions.csv. Skip what you cannot tell.</p>\n{figures}"
    )


def _layout(excerpt: Excerpt) -> tuple[Callable[..., list[str]], tuple[int, ...]]:
    """What draws it and gives the titles, and the widths of the axes that this takes."""
    if excerpt.values.ndim == 2:
        return _draw_series, (1,)
    return (_draw_frame, (3, 1, 2)) if len(excerpt.values) <= SHORT_FRAME else (_draw_bursts, (1, 1))


def _draw_series(excerpt: Excerpt, time: Axes) -> list[str]:
    time.plot(excerpt.values.T, linewidth=0.9)
    return [""]


def _draw_frame(excerpt: Excerpt, time: Axes, plane: Axes, spectrum: Axes) -> list[str]:
    z, (times, time_unit), (band, band_unit) = excerpt.values, _times(excerpt), _band(excerpt)
    time.plot(times, np.stack([z.real, z.imag], axis=1), linewidth=0.9)
    plane.plot(z.real, z.imag, ".-", linewidth=0.3, markersize=2)
    plane.set(aspect="equal", adjustable="datalim", xticks=[], yticks=[])
    spectrum.plot(np.linspace(*band, len(z), endpoint=False), 10 * np.log10(spectra(z[None])[0]), linewidth=0.9)
    return [f"I and Q by {time_unit}", "Q against I", f"dB by {band_unit}"]


def _draw_bursts(excerpt: Excerpt, envelope: Axes, waterfall: Axes) -> list[str]:
    (times, time_unit), (band, band_unit) = _times(excerpt), _band(excerpt)
    envelope.plot(times, np.abs(excerpt.values), linewidth=0.5)
    levels = spectrogram_db(excerpt.values, _COLUMNS)
    waterfall.imshow(levels, aspect="auto", extent=(0, times[-1], *band), vmin=np.median(levels))
    return [f"Magnitude by {time_unit}", f"{band_unit} by {time_unit}"]


def _times(excerpt: Excerpt) -> tuple[np.ndarray, str]:
    samples = np.arange(len(excerpt.values))
    return (1e3 * samples / excerpt.rate_hz, "ms") if excerpt.rate_hz else (samples, "sample")


def _band(excerpt: Excerpt) -> tuple[tuple[float, float], str]:
    half, unit = (excerpt.rate_hz / 2e3, "kHz from the centre") if excerpt.rate_hz else (0.5, "cycles a sample")
    return (-half, half), unit
