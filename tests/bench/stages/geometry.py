"""Flips and quarter turns beside a plain copy or OpenCV, and `remap` beside NPP or OpenCV."""

import cv2
import numpy as np
import oracle
import tifffile
from comparison import compare, host_ns, spots_frame
from device import our_ns
from workloads import HEIGHT, WIDTH

TURNS = {
    "flip": (cv2.flip, 1),
    "flip axis=y": (cv2.flip, 0),
    "rotate degrees=180": (cv2.flip, -1),
    "rotate degrees=90": (cv2.rotate, cv2.ROTATE_90_CLOCKWISE),
    "rotate degrees=270": (cv2.rotate, cv2.ROTATE_90_COUNTERCLOCKWISE),
}
INNER = np.s_[4:-4, 4:-4]


def turn_row(bench, image, chain):
    function, code = TURNS[chain]
    expected = function(image, code)
    ours = bench, chain, image, lambda result: np.testing.assert_array_equal(result, expected)
    if bench.kind == "gpu":
        return compare(*ours, "copy", lambda: our_ns(bench, "copy", image)[0], 0.67)
    out = np.empty_like(expected)
    return compare(*ours, "OpenCV", lambda: host_ns(lambda: function(image, code, out)), 1)


def lens_map():
    camera = np.array([[1500, 0, WIDTH / 2], [0, 1500, HEIGHT / 2], [0, 0, 1]])
    barrel = np.array([-0.2, 0.05, 0, 0])
    return np.stack(
        cv2.initUndistortRectifyMap(camera, barrel, None, camera, (WIDTH, HEIGHT), cv2.CV_32FC1)
    )


def npp_remap_ns(image, positions, expected):
    import cupy
    from npp_peer import Rectangle, call, device_ns, plane, size

    frame, (x, y), linear = cupy.array(image), cupy.array(positions), 2
    out = plane(frame)
    source = frame.ravel(), size(frame), frame.strides[0], Rectangle(0, 0, WIDTH, HEIGHT)
    time_ns = device_ns([call("Remap_16u_C1R", *source, x, y, out, size(out), linear)])
    np.testing.assert_allclose(out.get()[INNER], expected[INNER].astype(float), 0.02, 2)
    return time_ns


def opencv_remap_ns(image, positions, expected):
    """It is usually faster with maps in fixed point. It rounds positions to 1/32 of a pixel."""
    times, out = [], np.empty_like(image)
    for maps in positions, cv2.convertMaps(*positions, cv2.CV_16SC2):
        times.append(host_ns(lambda maps=maps: cv2.remap(image, *maps, cv2.INTER_LINEAR, out)))
        np.testing.assert_allclose(out, expected.astype(float), 0.05, 5)
    return min(times)


def remap_row(bench, image):
    positions = lens_map()
    tifffile.imwrite(bench.state / "lens.tif", positions)
    expected = oracle.remap(image, positions)
    peer, peer_ns = ("NPP", npp_remap_ns) if bench.kind == "gpu" else ("OpenCV", opencv_remap_ns)

    def check(result):
        np.testing.assert_allclose(result, expected.astype(float), 0, 1)

    return compare(
        bench, "remap map=lens", image, check, peer, lambda: peer_ns(image, positions, expected), 1
    )


def rows(bench):
    image = spots_frame()
    for chain in TURNS:
        yield turn_row(bench, image, chain)
    yield remap_row(bench, image)
