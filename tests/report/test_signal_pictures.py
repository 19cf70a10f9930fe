import numpy as np

from sslspec.report.page_signals import Excerpt
from sslspec.report.signal_pictures import draw_signals


def test_a_picture_does_not_depend_on_those_drawn_before_it():
    rng = np.random.default_rng(0)
    shapes = [(128,), (4096,), (3, 50)]

    def excerpt(shape, scale, rate_hz):
        values = scale * (rng.normal(size=shape) + 3)
        return Excerpt(values if len(shape) == 2 else values + 1j * scale * rng.normal(size=shape), rate_hz)

    earlier, later = ([excerpt(shape, *other) for shape in shapes] for other in [(1e3, 1e6), (0.01, None)])
    assert list(draw_signals(earlier + later))[3:] == list(draw_signals(later))
