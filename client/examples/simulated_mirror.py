"""A laser beam that a steering mirror reflects onto a camera. Replace it with your hardware."""

import numpy as np
from numpy.typing import ArrayLike
from simulated_camera import expose

# Pixels for each volt. As on a real bench, the mirror's axes are not those of the camera.
RESPONSE = np.array([[40.0, -12.0], [9.0, 31.0]])


class Bench:
    def __init__(self, drift: float = 0) -> None:
        """The laser's pointing wanders by about `drift` pixels."""
        self.drift = drift
        self.volts = np.zeros(2)
        self.frames = 0
        self.true_position = np.full(2, np.nan)  # in the last frame

    def move_mirror(self, volts: ArrayLike) -> None:
        self.volts = np.clip(volts, -5, 5)

    def take_frame(self) -> np.ndarray:
        wander = self.drift * np.sin(np.array([0.021, 0.034]) * self.frames)
        self.true_position = np.array([290, 265]) + wander + RESPONSE @ self.volts
        self.frames += 1
        return expose(self.true_position, sigma=24, peak=3000)
