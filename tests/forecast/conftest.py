import numpy as np
import pytest

from lae21 import fourier
from lae21.forecast.instrument import uv_coverage
from lae21.forecast.layouts import named_instrument
from lae21.forecast.observation import Observation
from lae21.settings.forecast import INSTRUMENTS, Forecast


@pytest.fixture(scope="session")
def observing():
    coverages = {name: uv_coverage(named_instrument(name), 2.0) for name in INSTRUMENTS}
    return lambda name, **settings: Observation(coverages[name], Forecast(**settings), 6.6)


@pytest.fixture(scope="session")
def gaussian_pairs():
    """Stacks of skies and templates, both with a given power and correlation in each mode."""

    def draw(count, shape, sides, power, r, rng):
        a, b = fourier.forward(rng.standard_normal((2, count, *shape)), len(shape))
        amplitude = np.sqrt(power * np.prod(shape) / np.prod(sides))
        template = r * a + np.sqrt(1 - r**2) * b
        return fourier.inverse(amplitude * a, shape), fourier.inverse(amplitude * template, shape)

    return draw
