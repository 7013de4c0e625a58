"""Writes sensor.npy: a Shack-Hartmann sensor's frames of a flat wavefront and of a curved one."""

import numpy as np
from simulated_camera import expose

PITCH = 32  # pixels from one lenslet to the next
PIXEL_UM, FOCAL_LENGTH_MM = 5, 5
# The wavefront in um is D (x² + y²) + A (x² - y²), with x and y in mm.
DEFOCUS, ASTIGMATISM = 0.8, -0.3

cells = np.mgrid[-7:8, -6:7].reshape(2, -1).T  # 15 columns and 13 rows
flat = np.array([319.5, 239.5]) + PITCH * cells
position_mm = cells * PITCH * PIXEL_UM / 1000
slopes = 2 * position_mm * [DEFOCUS + ASTIGMATISM, DEFOCUS - ASTIGMATISM]  # um for each mm
curved = flat + slopes * FOCAL_LENGTH_MM / PIXEL_UM
np.save("sensor.npy", [expose(spots, sigma=2.5, peak=2000) for spots in (flat, curved)])
