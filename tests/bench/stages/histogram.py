"""`histogram` beside a plain copy on a GPU, and beside OpenCV on a CPU."""

import cv2
import numpy as np
from comparison import compare, host_ns, spots_frame
from device import our_ns


def row(bench, label, image):
    expected = np.histogram(image, 256, (0, 8192))[0]

    def opencv():
        return cv2.calcHist([image], [0], None, [256], [0, 8192])

    def check(table):
        np.testing.assert_array_equal(table["count"], expected)
        np.testing.assert_array_equal(opencv().ravel(), expected)

    chain = "histogram low=0 high=8192"
    if bench.kind == "gpu":
        peer = "a copy", lambda: our_ns(bench, "copy", image)[0], 0.5
    else:
        peer = "OpenCV", lambda: host_ns(opencv), 1
    return compare(bench, chain, image, check, *peer, f"{chain} ({label})")


def rows(bench):
    image = spots_frame()
    yield row(bench, "spots", image)
    yield row(bench, "constant", np.full_like(image, 100))
