"""`profile` beside a plain copy on a GPU, and beside OpenCV's `reduce` on a CPU."""

import cv2
import numpy as np
from comparison import compare, host_ns, spots_frame
from device import our_ns


def row(bench, image, axis):
    other = "xy".index(axis)

    def opencv():  # floats are its fastest type of sum, and are exact for this frame
        return cv2.reduce(image, other, cv2.REDUCE_SUM, dtype=cv2.CV_32F).ravel()

    def check(table):
        np.testing.assert_array_equal(table["value"], opencv())

    ours = bench, f"profile axis={axis} mode=sum", image, check
    if bench.kind == "gpu":
        return compare(*ours, "copy", lambda: our_ns(bench, "copy", image)[0], 0.5)
    return compare(*ours, "OpenCV", lambda: host_ns(opencv), 1)


def rows(bench):
    image = spots_frame()
    return [row(bench, image, axis) for axis in "xy"]
