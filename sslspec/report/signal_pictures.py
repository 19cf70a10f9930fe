"""Pictures of single signals, for a person to label them by."""

import html
import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

_MOST_CHANNELS = 8
_FFT_SIZE = 64
_SHORT_FRAME = 1024


def draw_signal(x: np.ndarray, is_iq: bool) -> bytes:
    """A PNG of one signal (C, L)."""
    figure = Figure(figsize=(9, 2), dpi=90)
    figure.subplots_adjust(0.05, 0.12, 0.99, 0.87, 0.2)
    if not is_iq:
        axes = figure.add_subplot()
        axes.plot(x[:_MOST_CHANNELS].T, linewidth=0.9)
        axes.set_title(f"{min(len(x), _MOST_CHANNELS)} of {len(x)} channels" if len(x) > 1 else "")
    elif x.shape[1] <= _SHORT_FRAME:
        _draw_frame(figure, x[0] + 1j * x[1])
    else:
        _draw_bursts(figure, x[0] + 1j * x[1])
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


def _draw_frame(figure: Figure, z: np.ndarray) -> None:
    time, plane, spectrum = figure.subplots(1, 3, width_ratios=(3, 1, 2))
    time.plot(np.stack([z.real, z.imag], axis=1), linewidth=0.9)
    plane.plot(z.real, z.imag, ".-", linewidth=0.3, markersize=2)
    plane.set(title="Q against I", aspect="equal", adjustable="datalim", xticks=[], yticks=[])
    spectrum.plot(np.fft.fftshift(np.fft.fftfreq(len(z))), _spectra_db(z[None])[0], linewidth=0.9)
    time.set_title("I and Q by sample")
    spectrum.set_title("dB by cycles a sample")


def _draw_bursts(figure: Figure, z: np.ndarray) -> None:
    envelope, waterfall = figure.subplots(1, 2)
    envelope.plot(np.abs(z), linewidth=0.5)
    levels = _spectra_db(z[: len(z) // _FFT_SIZE * _FFT_SIZE].reshape(-1, _FFT_SIZE))
    waterfall.imshow(levels.T, origin="lower", aspect="auto", extent=(0, len(z), -0.5, 0.5), vmin=np.median(levels))
    envelope.set_title("Magnitude by sample")
    waterfall.set_title("Cycles a sample, by sample")


def _spectra_db(z: np.ndarray) -> np.ndarray:
    return 20 * np.log10(np.abs(np.fft.fftshift(np.fft.fft(z * np.hanning(z.shape[1])), axes=1)) + 1e-30)
