"""Fits a lens's radial distortion to dots.csv, and writes the map lens.tif for the stage `remap`.

The grid of dots must be upright, face the camera, and have its middle on the lens's axis.
"""

import numpy as np
import tifffile

WIDTH, HEIGHT = 640, 480
COLUMNS, ROWS = 13, 9

# Sort the dots into rows, and each row from left to right. A position is the complex number x + iy.
dots = np.sort(np.genfromtxt("dots.csv", delimiter=",", names=True), order="y")
seen = np.sort((dots["x"] + 1j * dots["y"]).reshape(ROWS, COLUMNS)).ravel()
centre = seen.mean()
grid = (np.arange(COLUMNS) + 1j * np.arange(ROWS)[:, None]).ravel()
grid -= grid.mean()

# The lens moves a point from p to p (1 + k |p|²). Here p is the pitch times the place in the grid.
terms = np.column_stack([grid, grid * abs(grid) ** 2])
pitch, cubic = np.linalg.lstsq(terms, seen - centre, rcond=None)[0].real
k = cubic / pitch**3
print(f"k is {k:.3g}; the dots are up to {abs(seen - centre - pitch * grid).max():.1f} pixels off")

# For each pixel of the corrected frame, the map says where the lens has put it.
p = np.arange(WIDTH) + 1j * np.arange(HEIGHT)[:, None] - centre
source = centre + p * (1 + k * abs(p) ** 2)
tifffile.imwrite("lens.tif", np.stack([source.real, source.imag]).astype("float32"))
