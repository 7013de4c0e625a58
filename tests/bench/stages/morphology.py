"""Large squares beside the smallest. workloads.py compares `tophat` with NPP and OpenCV."""

import oracle
from comparison import compare, spots_frame
from device import our_ns


def row(bench, image, chain):
    def check(result):
        oracle.check(chain, image, result)

    return compare(
        bench, chain, image, check, "size=3", lambda: our_ns(bench, "erode", image)[0], 0
    )


def rows(bench):
    image = spots_frame()
    return [row(bench, image, f"erode size={size}") for size in (15, 31)]
