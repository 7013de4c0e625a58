"""The stages that remember earlier frames, beside a plain copy on a GPU and OpenCV on a CPU."""

import across_frames
import cv2
import numpy as np
from comparison import host_ns
from device import ROUNDS, our_ns
from harness import Daemon, noise
from report import Row
from workloads import HEIGHT, WIDTH

FRAMES = 100


def opencv(name, image):
    """One frame's work, checked. A float32 mean would be faster, but stalls on long runs."""
    earlier = noise(image.shape, seed=1).astype("float64")
    mean, total = earlier.copy(), (3 * earlier).astype("float32")
    out = np.empty(image.shape, "float32" if name == "background" else image.dtype)

    def smooth():
        cv2.accumulateWeighted(image, mean, 1 / FRAMES)
        cv2.add(mean, 0.0, out, dtype=cv2.CV_16U)

    def background():
        cv2.subtract(image, mean, out, dtype=cv2.CV_32F)
        cv2.accumulateWeighted(image, mean, 1 / FRAMES)

    def average():
        cv2.accumulate(image, total)
        cv2.multiply(total, 0.25, out, dtype=cv2.CV_16U)

    work, expected = {
        "smooth": (smooth, earlier + (image - earlier) / FRAMES),
        "background": (background, image - earlier),
        "average": (average, (3 * earlier + image) / 4),
    }[name]
    work()
    np.testing.assert_allclose(out, expected, 0, 0.51)
    return work


def check(chain, name, frames):
    images = [noise((HEIGHT, WIDTH), seed=seed) for seed in range(4)]
    with Daemon("--chain", chain, quiet=True) as daemon:
        client = daemon.client().subscribe()
        for image in images:
            client.process(image)
        expected = getattr(across_frames, name)(images, frames)
        for each in expected:
            np.testing.assert_allclose(client.receive().image, each, 0, 0.51)


def rows(bench):
    """On both sides, `average` is timed on the frame that ends a group and gives the result."""
    image = noise((HEIGHT, WIDTH))
    for name, frames, pixel_bytes in (
        ("smooth", FRAMES, 20),
        ("background", FRAMES, 22),
        ("average", 4, 8),
    ):
        chain = f"{name} frames={frames}"
        check(chain, name, frames)
        same_bytes = np.resize(image, (HEIGHT * pixel_bytes // 4, WIDTH))

        def peer_ns(name=name, same_bytes=same_bytes):
            if bench.kind == "gpu":
                return our_ns(bench, "copy", same_bytes)[0]
            return host_ns(opencv(name, image))

        times = [(our_ns(bench, chain, image)[0], peer_ns()) for _ in range(ROUNDS)]
        ours, theirs = np.min(times, 0) / 1000
        peer, target = (
            ("a copy of as many bytes", 1 / 1.5) if bench.kind == "gpu" else ("OpenCV", 1)
        )
        ratio = theirs / ours
        yield Row(
            f"`{chain}`, uint16",
            f"{ours:,.1f} us",
            f"{peer} {theirs:,.1f} us",
            f"{ratio:.2f}x",
            f"{target:.2g}x",
            ratio >= target,
        )
