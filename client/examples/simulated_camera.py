"""A camera that sees Gaussian spots. The recipes use it in place of a real one."""

import numpy as np
from numpy.typing import ArrayLike

WIDTH, HEIGHT = 640, 480
random = np.random.default_rng(0)


def expose(centres: ArrayLike, sigma: float, peak: float, background: float = 20) -> np.ndarray:
    """Returns a frame with shot noise, and a spot at each (x, y). Levels are in photons."""
    x, y = np.reshape(centres, (-1, 2)).T
    across = np.exp(-0.5 * ((np.arange(WIDTH) - x[:, None]) / sigma) ** 2)
    down = np.exp(-0.5 * ((np.arange(HEIGHT) - y[:, None]) / sigma) ** 2)
    return random.poisson(background + peak * np.einsum("sy,sx->yx", down, across)).astype("uint16")
