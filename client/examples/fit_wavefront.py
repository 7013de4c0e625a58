"""Fits a wavefront to cells.csv, with the centroids of a reference and of a second frame."""

import numpy as np

FOCAL_LENGTH_MM = 5  # of the lenslets

rows = np.genfromtxt("cells.csv", delimiter=",", names=True)
reference, measured = np.column_stack([rows["x"], rows["y"]]).reshape(2, -1, 2)  # in um
lit = np.isfinite(reference + measured).all(axis=1)  # a dark cell has no centroid
x, y = (reference[lit] - reference[lit].mean(axis=0)).T / 1000  # in mm

# A spot moves by the wavefront's slope at its lenslet times the focal length.
slopes = (measured - reference)[lit].T / FOCAL_LENGTH_MM

# Each term of the wavefront is given by its derivatives along x and y. Add the terms that you need.
terms = {
    "defocus": [2 * x, 2 * y],  # x² + y²
    "astigmatism": [2 * x, -2 * y],  # x² - y²
    "oblique astigmatism": [2 * y, 2 * x],  # 2xy
}
derivatives = np.column_stack([np.ravel(term) for term in terms.values()])
without_tilt = slopes - slopes.mean(axis=1, keepdims=True)
amounts = np.linalg.lstsq(derivatives, without_tilt.ravel(), rcond=None)[0]
for name, amount in zip(terms, amounts, strict=True):
    print(f"{name}: {amount:.3f} um/mm²")
