"""Pictures of single signals, for a person to label them by."""

import html
import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from sslspec.report.page_signals import SHORT_FRAME, Excerpt, spectra, spectrogram_db

_COLUMNS = 512


def draw_signal(excerpt: Excerpt) -> bytes:
    """A PNG, in seconds and hertz if the rate is known."""
    figure = Figure(figsize=(9, 2), dpi=90)
    figure.subplots_adjust(0.05, 0.12, 0.99, 0.87, 0.2)
    if excerpt.values.ndim == 2:
        figure.add_subplot().plot(excerpt.values.T, linewidth=0.9)
    else:
        (_draw_frame if len(excerpt.values) <= SHORT_FRAME else _draw_bursts)(figure, excerpt)
    for axes in figure.axes:
        axes.tick_params(labelsize=7)
        axes.title.set_fontsize(9)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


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


def _draw_frame(figure: Figure, excerpt: Excerpt) -> None:
    z, (times, time_unit), (band, band_unit) = excerpt.values, _times(excerpt), _band(excerpt)
    time, plane, spectrum = figure.subplots(1, 3, width_ratios=(3, 1, 2))
    time.plot(times, np.stack([z.real, z.imag], axis=1), linewidth=0.9)
    plane.plot(z.real, z.imag, ".-", linewidth=0.3, markersize=2)
    plane.set(title="Q against I", aspect="equal", adjustable="datalim", xticks=[], yticks=[])
    spectrum.plot(np.linspace(*band, len(z), endpoint=False), 10 * np.log10(spectra(z[None])[0]), linewidth=0.9)
    time.set_title(f"I and Q by {time_unit}")
    spectrum.set_title(f"dB by {band_unit}")


def _draw_bursts(figure: Figure, excerpt: Excerpt) -> None:
    (times, time_unit), (band, band_unit) = _times(excerpt), _band(excerpt)
    envelope, waterfall = figure.subplots(1, 2)
    envelope.plot(times, np.abs(excerpt.values), linewidth=0.5)
    levels = spectrogram_db(excerpt.values, _COLUMNS)
    waterfall.imshow(levels, aspect="auto", extent=(0, times[-1], *band), vmin=np.median(levels))
    envelope.set_title(f"Magnitude by {time_unit}")
    waterfall.set_title(f"{band_unit} by {time_unit}")


def _times(excerpt: Excerpt) -> tuple[np.ndarray, str]:
    samples = np.arange(len(excerpt.values))
    return (1e3 * samples / excerpt.rate_hz, "ms") if excerpt.rate_hz else (samples, "sample")


def _band(excerpt: Excerpt) -> tuple[tuple[float, float], str]:
    half, unit = (excerpt.rate_hz / 2e3, "kHz from the centre") if excerpt.rate_hz else (0.5, "cycles a sample")
    return (-half, half), unit
