"""`median | sobel norm=l1` in CuPy, from numpy arrays to numpy arrays.

The filters are CuPy's own, and everything is allocated beforehand. Results stay in pinned memory,
as rimlight's do.
"""

from collections import deque
from functools import partial
from itertools import cycle

import cupy
import cupyx
import numpy as np
from cupyx.scipy import ndimage

X = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], "f4")
add_magnitudes = cupy.ElementwiseKernel(
    "float32 x, float32 y", "uint16 sum", "sum = min(abs(x) + abs(y), 65535.0f)"
)


class Slot:
    """A stream, and the memory for one frame on its way."""

    def __init__(self, like):
        self.stream = cupy.cuda.Stream(non_blocking=True)
        self.staging, self.result = (cupyx.empty_like_pinned(like) for _ in range(2))
        self.frame, self.median, self.edges = (cupy.empty(like.shape, "u2") for _ in range(3))
        self.x, self.y = (cupy.empty(like.shape, "f4") for _ in range(2))
        self.weights = cupy.array(X), cupy.array(X.T.copy())
        self.start(like).finish()
        with self.stream:  # a graph spares Python's work for each filter
            self.stream.begin_capture()
            self.filter()
            self.graph = self.stream.end_capture()

    graph = None

    def filter(self):
        ndimage.median_filter(self.frame, 3, output=self.median, mode="nearest")
        ndimage.correlate(self.median, self.weights[0], self.x, "mirror")
        ndimage.correlate(self.median, self.weights[1], self.y, "mirror")
        add_magnitudes(self.x, self.y, self.edges)

    def start(self, image, staged=False):
        if staged:
            np.copyto(self.staging, image)
        with self.stream:
            self.frame.set(self.staging if staged else image, self.stream)
            self.graph.launch(self.stream) if self.graph else self.filter()
            self.edges.get(self.stream, out=self.result, blocking=False)
        return self

    def finish(self):
        self.stream.synchronize()
        return self.result


def overlapped(slots, staged, frames):
    started = deque()
    for frame, slot in zip(frames, cycle(slots)):
        if len(started) == len(slots):
            yield started.popleft().finish()
        started.append(slot.start(frame, staged))
    yield from (slot.finish() for slot in started)


def ways(like):
    """The ways to make one call, and the ways to map over frames. The fastest counts."""
    slots = [Slot(like) for _ in range(3)]
    calls = [lambda image, s=staged: slots[0].start(image, s).finish() for staged in (False, True)]
    return calls, [partial(overlapped, slots, staged) for staged in (False, True)]
