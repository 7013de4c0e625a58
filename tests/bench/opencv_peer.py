"""The workloads in OpenCV, with every output allocated beforehand.

Each function takes a frame, and returns the ways that OpenCV has of doing the work. The fastest
counts.
"""

import time

import cv2
import numpy as np
from workloads import HIGH, LOW, SEVEN, THREE


def into(function, output, *arguments, **options):
    return lambda image: function(image, *arguments, dst=output, **options)


def then(firsts, seconds):
    return [lambda image, a=a, b=b: b(a(image)) for a in firsts for b in seconds]


def plane(image, dtype=None):
    return np.empty(image.shape[:2], dtype or image.dtype)


def sobel_l1(image):
    out, other = plane(image), plane(image)
    x, y = (plane(image, np.int16 if image.dtype == np.uint8 else np.float32) for _ in "xy")

    def by_sobel(frame):
        depth = cv2.CV_16S if frame.dtype == np.uint8 else cv2.CV_32F
        cv2.Sobel(frame, depth, 1, 0, x)
        cv2.Sobel(frame, depth, 0, 1, y)
        if frame.dtype == np.uint8:
            return cv2.add(cv2.convertScaleAbs(x, out), cv2.convertScaleAbs(y, other), out)
        return cv2.add(np.abs(x, x), np.abs(y, y), out, dtype=cv2.CV_16U)

    def by_spatial_gradient(frame):
        cv2.spatialGradient(frame, x, y)
        return cv2.add(cv2.convertScaleAbs(x, out), cv2.convertScaleAbs(y, other), out)

    return [by_sobel, by_spatial_gradient][: 2 if image.dtype == np.uint8 else 1]


def sobel(image):
    out, (x, y) = plane(image), (plane(image, np.float32) for _ in "xy")

    def run(frame):
        cv2.magnitude(
            cv2.Sobel(frame, cv2.CV_32F, 1, 0, x), cv2.Sobel(frame, cv2.CV_32F, 0, 1, y), x
        )
        return (
            cv2.convertScaleAbs(x, out)
            if frame.dtype == np.uint8
            else cv2.add(x, 0, out, dtype=cv2.CV_16U)
        )

    return [run]


def median3(image):
    return [into(cv2.medianBlur, plane(image), 3)]


def median5(image):
    return [into(cv2.medianBlur, plane(image), 5)]


def convolve3(image):
    return [into(cv2.filter2D, plane(image), -1, THREE / 16)]


def convolve7(image):
    return [into(cv2.filter2D, plane(image), -1, SEVEN / 256)]


def gray(image):
    return [into(cv2.cvtColor, plane(image), cv2.COLOR_RGB2GRAY)]


def gaussian(image):
    taps = cv2.getGaussianKernel(15, 2.5)
    return [
        into(cv2.GaussianBlur, plane(image), (15, 15), 2.5),
        into(cv2.sepFilter2D, plane(image), -1, taps, taps),
    ]


def median_sobel(image):
    return then(median3(image), sobel_l1(image))


def convolve_sobel(image):
    return then(convolve3(image), sobel_l1(image))


def gray_median_sobel(image):
    return then(gray(image), median_sobel(image))


def canny(image):
    out = plane(image)
    return then(
        [into(cv2.GaussianBlur, plane(image), (0, 0), 1.5)],
        [lambda frame: cv2.Canny(frame, LOW, HIGH, out)],
    )


def threshold(image):
    ways = [into(cv2.compare, plane(image, np.uint8), 100, cv2.CMP_GT)]
    if image.dtype == np.uint8:
        ways += then(
            [into(cv2.threshold, plane(image), 100, 255, cv2.THRESH_BINARY)], [lambda pair: pair[1]]
        )
    return ways


def debayer(image):
    return [into(cv2.cvtColor, np.empty((*image.shape, 3), image.dtype), cv2.COLOR_BayerBG2RGB)]


def crop(image):
    out = np.empty((1200, 1200), image.dtype)
    return [lambda frame: cv2.copyTo(frame[100:1300, 101:1301], None, out)]


def bin(image):
    out = plane(image[::2, ::2])
    return [into(cv2.resize, out, out.shape[::-1], interpolation=cv2.INTER_AREA)]


def convert(image):
    out = plane(image, np.float32)
    return [lambda frame: np.copyto(out, frame) or out]  # Python has no convertTo


def tophat(image):
    return [into(cv2.morphologyEx, plane(image), cv2.MORPH_TOPHAT, np.ones((15, 15), np.uint8))]


def fastest(key, image, seconds):
    """The median time in ns, the way, and the count of threads."""
    trials = []
    for threads in {1, cv2.getNumberOfCPUs()}:
        cv2.setNumThreads(threads)
        for way in globals()[key](image):
            times, end = [], time.monotonic() + seconds
            while len(times) < 9 or time.monotonic() < end:
                start = time.perf_counter_ns()
                way(image)
                times.append(time.perf_counter_ns() - start)
            trials.append((np.median(times), way, threads))
    best = min(trials, key=lambda trial: trial[0])
    cv2.setNumThreads(best[2])
    return best


def measure(key, image, seconds):
    """The time in ns, and the result."""
    time_ns, way, _ = fastest(key, image, seconds)
    return time_ns, way(image)
