"""Compares a measuring stage with a peer. Each file in stages/ has the rows of one stage."""

import time

import cv2
import numpy as np
from device import ROUNDS, SECONDS, our_ns
from report import Row
from workloads import HEIGHT, WIDTH


def spots_frame(count=1000):
    """Gaussian spots with a peak of about 4,000, on a background of 100 with shot noise."""
    rng = np.random.default_rng(0)
    image = np.zeros((HEIGHT, WIDTH), "float32")
    image[rng.integers(0, HEIGHT, count), rng.integers(0, WIDTH, count)] = 1e5
    return (cv2.GaussianBlur(image, (0, 0), 2) + rng.poisson(100, image.shape)).astype("uint16")


def host_ns(work):
    """The median time of a function on the host, with OpenCV's best number of threads."""
    medians = []
    for threads in {1, cv2.getNumberOfCPUs()}:
        cv2.setNumThreads(threads)
        times, end = [], time.monotonic() + SECONDS / 3
        while len(times) < 3 or time.monotonic() < end:
            start = time.perf_counter_ns()
            work()
            times.append(time.perf_counter_ns() - start)
        medians.append(np.median(times))
    return min(medians)


def compare(bench, chain, image, check, peer, peer_ns, target, label=""):
    """A row that is met if the chain is `target` times as fast as the function `peer_ns` says.

    `check` gets our table or image. A target of 0.5 means "within twice the peer's time".
    """
    times = []
    for _ in range(ROUNDS):
        ours, run = our_ns(bench, chain, image)
        times.append([ours, peer_ns()])
    check(run.table if "columns" in run.header else run.image)
    ours, theirs = np.min(times, 0) / 1000
    passes = " + ".join(f"{ns / 1000:.1f}" for ns in run.facts["times_ns"][1:])
    return Row(
        f"`{label or chain}`, {image.dtype}".replace("|", "\\|"),
        f"{ours:,.1f} us" + (f" (passes: {passes})" if passes else ""),
        f"{peer} {theirs:,.1f} us",
        f"{theirs / ours:.2f}x",
        f"{target}x" if target else "",
        theirs / ours >= target if target else None,
    )
