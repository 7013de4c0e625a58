"""`spots` beside NPP's labels, or OpenCV's with statistics. The peers start from the mask."""

import cv2
import numpy as np
from comparison import compare, host_ns, spots_frame


def npp_ns(mask, count):
    import cupy
    from npp_peer import call, device_ns, scratch, size

    frame, labels = cupy.array(mask), cupy.zeros(mask.shape, "uint32")
    eight_way = 0
    time_ns = device_ns(
        [call("LabelMarkersUF_8u32u_C1R", frame, labels, size(frame), eight_way, scratch())]
    )
    np.testing.assert_allclose(np.unique(labels.get()[mask > 0]).size, count, 0.02)
    return time_ns


def opencv_ns(mask):
    def time_ns(method):
        return host_ns(
            lambda: cv2.connectedComponentsWithStatsWithAlgorithm(mask, 8, cv2.CV_32S, method)
        )

    return min(time_ns(cv2.CCL_SAUF), time_ns(cv2.CCL_DEFAULT))


def row(bench, image, level, label, targets):
    mask = (image > level).astype("uint8")
    boxes = cv2.connectedComponentsWithStatsWithAlgorithm(mask, 8, cv2.CV_32S, cv2.CCL_SAUF)[2][1:]

    def check(table):
        ours = [table[name] for name in ("left", "top", "width", "height", "area")]
        np.testing.assert_array_equal(np.transpose(ours), boxes[:4096])

    if bench.kind == "gpu":
        peer = "NPP", lambda: npp_ns(mask, len(boxes)), targets[0]
    else:
        peer = "OpenCV", lambda: opencv_ns(mask), targets[1]
    return compare(bench, f"spots level={level}", image, check, *peer, label)


def rows(bench):
    image = spots_frame()
    yield row(bench, image, 500, "spots, 1,000 blobs", (8, 1.5))
    yield row(bench, image, 110, "spots, noise", (None, None))
