"""The workloads in NVIDIA's NPP, called through ctypes on CuPy's arrays.

Each function takes a frame on the device, and returns the ways that NPP has of doing the work, each
as its calls and its output. The fastest way counts. NPP may leave out the frame's border where that
is faster.
"""

import ctypes
import time
from functools import cache

import cupy
import cupyx
import cv2
import numpy as np
from workloads import HIGH, LOW, SEVEN, THREE

CODES = {"uint8": "8u", "uint16": "16u", "int16": "16s", "float32": "32f"}
REPLICATE, MASK_3X3, L1, L2, NEAREST, GREATER, RGGB, SUPER = 2, 200, 1, 2, 0, 4, 1, 8
ROUNDS = 200


def structure(*types):
    fields = [(f"field{i}", kind) for i, kind in enumerate(types)]
    return type("Structure", (ctypes.Structure,), {"_fields_": fields})


Pair, Rectangle = structure(*[ctypes.c_int] * 2), structure(*[ctypes.c_int] * 4)
Context = structure(ctypes.c_void_p, *[ctypes.c_int] * 4, ctypes.c_size_t, *[ctypes.c_int] * 4)
ORIGIN = Pair(0, 0)


@cache
def context(stream):
    facts = cupy.cuda.runtime.getDeviceProperties(0)
    keys = "multiProcessorCount maxThreadsPerMultiProcessor maxThreadsPerBlock sharedMemPerBlock"
    return Context(stream, 0, *(facts[key] for key in [*keys.split(), "major", "minor"]))


@cache
def function(name):
    for part in "if", "icc", "idei", "itc", "ig", "ist", "im", "ial":
        if found := getattr(ctypes.CDLL(f"libnpp{part}.so"), name, None):
            return found
    raise LookupError(name)


def call(name, *arguments):
    """Calls NPP. An array is passed as its address, and an image as its address and row step."""
    flat = []
    for argument in arguments:
        if isinstance(argument, cupy.ndarray):
            flat += [ctypes.c_void_p(argument.data.ptr), argument.strides[0]][
                : min(argument.ndim, 2)
            ]
        else:
            flat.append(argument)
    entry = function(f"nppi{name}_Ctx")
    flat.append(context(cupy.cuda.get_current_stream().ptr))

    def run(alive=arguments):
        status = entry(*flat)
        assert status >= 0, f"{name} returned {status}"

    return run


def code(image):
    return CODES[image.dtype.name]


def size(image):
    return Pair(image.shape[1], image.shape[0])


def plane(image, dtype=None):
    return cupy.zeros(image.shape[:2], dtype or image.dtype)


def inner(image, radius):
    return image[radius:-radius, radius:-radius]


def scratch():
    return cupy.zeros(1 << 26, "uint8")


def then(firsts, second):
    return [(calls + more, out) for calls, middle in firsts for more, out in second(middle)]


def median(image, side):
    out, r = plane(image), side // 2
    window = Pair(side, side), Pair(r, r)
    name = f"FilterMedian_{code(image)}_C1R"
    return [
        ([call(name, inner(image, r), inner(out, r), size(inner(out, r)), *window, scratch())], out)
    ]


def median3(image):
    return median(image, 3)


def median5(image):
    return median(image, 5)


def sobel(image, norm=L2):
    out, wide = plane(image), plane(image, "int16" if image.dtype == "uint8" else "float32")
    name = f"GradientVectorSobelBorder_{code(image)}{code(wide)}_C1R"
    unused = None, 0
    gradient = call(
        name,
        image,
        size(image),
        ORIGIN,
        *unused,
        *unused,
        wide,
        *unused,
        size(image),
        MASK_3X3,
        norm,
        REPLICATE,
    )
    rounding = [NEAREST] if wide.dtype == "float32" else []
    return [
        (
            [
                gradient,
                call(f"Convert_{code(wide)}{code(out)}_C1R", wide, out, size(out), *rounding),
            ],
            out,
        )
    ]


def convolve(image, weights, divisor):
    flipped, r, kind = weights.ravel()[::-1], len(weights) // 2, code(image)
    window = Pair(*weights.shape), Pair(r, r)
    ways = []
    for variant, taps, more in [
        ("", cupy.array(flipped, "int32"), [divisor]),
        ("32f", cupy.array(flipped / divisor, "float32"), []),
    ]:
        out, bare = plane(image), plane(image)
        bordered = image, size(image), ORIGIN, out, size(out), taps, *window, *more, REPLICATE
        ways.append(([call(f"FilterBorder{variant}_{kind}_C1R", *bordered)], out))
        inside = inner(image, r), inner(bare, r), size(inner(bare, r)), taps, *window, *more
        ways.append(([call(f"Filter{variant}_{kind}_C1R", *inside)], bare))
    return ways


def convolve3(image):
    return convolve(image, THREE, 16)


def convolve7(image):
    return convolve(image, SEVEN, 256)


def gaussian(image, side=15, sigma=2.5):
    taps, r, kind = (
        cupy.array(cv2.getGaussianKernel(side, sigma).ravel(), "float32"),
        side // 2,
        code(image),
    )
    out, middle, second = plane(image), plane(image), plane(image)
    whole = call(
        f"FilterGaussAdvancedBorder_{kind}_C1R",
        image,
        size(image),
        ORIGIN,
        out,
        size(out),
        side,
        taps,
        REPLICATE,
    )
    across, down = np.s_[:, r:-r], np.s_[r:-r]
    halves = [
        call(
            f"FilterRow32f_{kind}_C1R",
            image[across],
            middle[across],
            size(middle[across]),
            taps,
            side,
            r,
        ),
        call(
            f"FilterColumn32f_{kind}_C1R",
            middle[down],
            second[down],
            size(second[down]),
            taps,
            side,
            r,
        ),
    ]
    return [([whole], out), (halves, second)]


def canny(image):
    def edges(frame):
        out, sobel_filter = plane(frame), 0
        arguments = (
            frame,
            size(frame),
            ORIGIN,
            out,
            size(out),
            sobel_filter,
            MASK_3X3,
            LOW,
            HIGH,
            L1,
            REPLICATE,
        )
        return [([call("FilterCannyBorder_8u_C1R", *arguments, scratch())], out)]

    return then(gaussian(image, 11, 1.5), edges)


def gray(image):
    out = plane(image)
    return [([call(f"RGBToGray_{code(image)}_C3C1R", image, out, size(out))], out)]


def median_sobel(image):
    return then(median3(image), lambda frame: sobel(frame, L1))


def convolve_sobel(image):
    return then(convolve3(image), lambda frame: sobel(frame, L1))


def gray_median_sobel(image):
    return then(gray(image), median_sobel)


def threshold(image):
    out = plane(image, "uint8")
    return [([call(f"CompareC_{code(image)}_C1R", image, 100, out, size(out), GREATER)], out)]


def debayer(image):
    out, area = cupy.zeros((*image.shape, 3), image.dtype), Rectangle(0, 0, *image.shape[::-1])
    return [([call(f"CFAToRGB_{code(image)}_C1C3R", image, size(image), area, out, RGGB, 0)], out)]


def crop(image):
    out = plane(image[:1200, :1200])
    return [([call(f"Copy_{code(image)}_C1R", image[100:, 101:], out, size(out))], out)]


def bin(image):
    out = plane(image[::2, ::2])
    source, target = (
        (frame, size(frame), Rectangle(0, 0, *frame.shape[::-1])) for frame in (image, out)
    )
    return [([call(f"Resize_{code(image)}_C1R", *source, *target, SUPER)], out)]


def convert(image):
    out = plane(image, "float32")
    return [([call(f"Convert_{code(image)}32f_C1R", image, out, size(out))], out)]


def tophat(image, side=15):
    """Each extreme is over a square, or over a row and a column. The border is left out."""

    def extreme(name, filters, shape):
        def way(frame):
            out = plane(frame)
            mask = [] if filters else [cupy.ones(shape[0] * shape[1], "uint8")]
            x, y = shape[0] // 2, shape[1] // 2
            window, inside = (
                (*mask, Pair(*shape), Pair(x, y)),
                np.s_[y : -y or None, x : -x or None],
            )
            images = frame[inside], out[inside], size(out[inside])
            return [([call(f"{name}_{code(image)}_C1R", *images, *window)], out)]

        return way

    def subtract(opened):
        out = plane(image)
        return [([call(f"Sub_{code(image)}_C1RSfs", opened, image, out, size(out), 0)], out)]

    ways = []
    for names, filters in (("Erode", "Dilate"), False), (("FilterMin", "FilterMax"), True):
        for shapes in [(side, side)], [(side, 1), (1, side)]:
            way = [([], image)]
            for name in names:
                for shape in shapes:
                    way = then(way, extreme(name, filters, shape))
            ways += then(way, subtract)
    return ways


def device_ns(calls):
    """The device is kept busy while the rounds are enqueued, so that it never waits for Python."""
    source = (
        'extern "C" __global__ void hold() { for (long long t = clock64(); clock64() - t < 1e8;); }'
    )
    events = [(cupy.cuda.Event(), cupy.cuda.Event()) for _ in range(ROUNDS)]
    for each in calls:
        each()
    cupy.RawKernel(source, "hold")((1,), (1,), ())
    for start, end in events:
        start.record()
        for each in calls:
            each()
        end.record()
    cupy.cuda.runtime.deviceSynchronize()
    return 1e6 * np.median([cupy.cuda.get_elapsed_time(*pair) for pair in events])


def measure(key, image, _seconds):
    """The time in ns, and the result."""
    trials = [(device_ns(calls), out) for calls, out in globals()[key](cupy.array(image))]
    time_ns, out = min(trials, key=lambda trial: trial[0])
    return time_ns, out.get()


def host_to_host(key, image, streams, frames=3000):
    """Returns the frames per second between pinned buffers, using streams in turn, and a result."""
    per_stream = []
    for _ in range(streams):
        source, target = cupyx.empty_like_pinned(image), cupyx.empty_like_pinned(image)
        source[...] = image
        with cupy.cuda.Stream(non_blocking=True) as stream:
            frame = cupy.array(image)
            calls, out = min(globals()[key](frame), key=lambda way: device_ns(way[0]))
        upload = frame.data.ptr, source.ctypes.data, image.nbytes, 1, stream.ptr
        download = target.ctypes.data, out.data.ptr, image.nbytes, 2, stream.ptr
        per_stream.append((upload, calls, download, (source, target, frame, out, stream)))
    start = time.monotonic()
    for number in range(frames):
        upload, calls, download, _ = per_stream[number % streams]
        cupy.cuda.runtime.memcpyAsync(*upload)
        for each in calls:
            each()
        cupy.cuda.runtime.memcpyAsync(*download)
    cupy.cuda.runtime.deviceSynchronize()
    return frames / (time.monotonic() - start), target
