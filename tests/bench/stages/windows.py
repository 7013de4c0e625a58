"""`windows` beside a plain copy on a GPU, and beside numpy or OpenCV on a CPU."""

import cv2
import numpy as np
from comparison import compare, host_ns, spots_frame
from device import our_ns

COLUMNS, ROWS, PITCH = 40, 25, 37


def numpy_grid(image):
    """Reduces down the rows first, which is numpy's fastest order."""
    bands = image[: ROWS * PITCH, : COLUMNS * PITCH].reshape(ROWS, PITCH, -1)
    floats, steps = bands.astype("float32"), np.arange(PITCH, dtype="float32")

    def cells(columns):
        return columns.reshape(-1, PITCH)

    columns, moments = (np.array([np.ones_like(steps), steps]) @ floats).swapaxes(0, 1)
    total = cells(columns).sum(1)
    top, left = PITCH * np.indices((ROWS, COLUMNS)).reshape(2, -1)
    x, y = left + cells(columns) @ steps / total, top + cells(moments).sum(1) / total
    return total, total / PITCH**2, cells(bands.min(1)).min(1), cells(bands.max(1)).max(1), x, y


def opencv_whole(image):
    moments = cv2.moments(image)
    total, extremes = moments["m00"], cv2.minMaxLoc(image)[:2]
    return total, total / image.size, *extremes, moments["m10"] / total, moments["m01"] / total


def row(bench, image, chain, peer, work):
    def check(table):
        for ours, theirs in zip(table.values(), work(image), strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-6)

    if bench.kind == "gpu":
        return compare(
            bench, chain, image, check, "copy", lambda: our_ns(bench, "copy", image)[0], 0.5
        )
    return compare(bench, chain, image, check, peer, lambda: host_ns(lambda: work(image)), 1)


def rows(bench):
    image = spots_frame()
    yield row(bench, image, f"windows grid=0,0,{PITCH},{COLUMNS},{ROWS}", "numpy", numpy_grid)
    for frame in image, np.resize(image, (8192, 8192)):
        height, width = frame.shape
        yield row(bench, frame, f"windows list=0,0,{width},{height}", "OpenCV", opencv_whole)
