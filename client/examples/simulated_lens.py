"""Writes dots.npy: a square grid of dots, as seen through a lens with barrel distortion."""

import numpy as np
from simulated_camera import expose

PITCH = 48  # pixels
DISTORTION = -6e-7  # the lens moves a point from the radius r to r (1 + DISTORTION r²)

true = PITCH * np.mgrid[-6:7, -4:5].reshape(2, -1).T  # 13 columns and 9 rows
seen = true * (1 + DISTORTION * (true**2).sum(axis=1, keepdims=True))
np.save("dots.npy", expose(seen + np.array([319.5, 239.5]), sigma=3, peak=2000))
