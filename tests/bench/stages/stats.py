"""`stats` beside NPP's or OpenCV's mean, deviation and extremes, and OpenCV's moments."""

import cv2
import numpy as np
from comparison import compare, host_ns, spots_frame


def opencv(image):
    mean, sigma = cv2.meanStdDev(image)
    least, greatest, _, _ = cv2.minMaxLoc(image)
    moments = cv2.moments(image)
    return mean.item(), sigma.item(), least, greatest, moments["m10"] / moments["m00"]


def npp_ns(image, expected):
    import cupy
    from npp_peer import call, device_ns, size

    frame, scratch = cupy.array(image), cupy.zeros(1 << 24, "uint8")
    outputs = [cupy.zeros(1, dtype) for dtype in ("float64", "float64", "uint16", "uint16")]
    places = cupy.zeros(2, "int32"), cupy.zeros(2, "int32")
    time_ns = device_ns(
        [
            call("Mean_StdDev_16u_C1R", frame, size(frame), scratch, *outputs[:2]),
            call("MinMaxIndx_16u_C1R", frame, size(frame), *outputs[2:], *places, scratch),
        ]
    )
    np.testing.assert_allclose([output.item() for output in outputs], expected[:4], 1e-5)
    return time_ns


def rows(bench):
    image = spots_frame()
    expected = opencv(image)

    def check(table):
        ours = [table[name][0] for name in ("mean", "sigma", "min", "max", "x")]
        np.testing.assert_allclose(ours, expected, 1e-9)

    if bench.kind == "gpu":
        yield compare(bench, "stats", image, check, "NPP", lambda: npp_ns(image, expected), 4)
    else:
        yield compare(
            bench, "stats", image, check, "OpenCV", lambda: host_ns(lambda: opencv(image)), 3
        )
