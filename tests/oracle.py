"""The expected result of each stage: from OpenCV if it accepts the input, otherwise from numpy.

`check` compares one stage by the rule of docs/filters.md. `apply` runs a whole chain.
"""

import cv2
import numpy as np
from scipy import ndimage

BORDERS = {
    "mirror": (cv2.BORDER_REFLECT_101, "reflect"),
    "replicate": (cv2.BORDER_REPLICATE, "edge"),
    "zero": (cv2.BORDER_CONSTANT, "constant"),
}
PATTERNS = {"RG": "BG", "GR": "GB", "GB": "GR", "BG": "RG"}  # GenICam's names, and OpenCV's


def saturate(values, dtype):
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    return np.clip(np.rint(np.nan_to_num(values, nan=0)), limits.min, limits.max).astype(dtype)


def wide(image):
    return image.astype(np.float64 if image.dtype.kind == "f" else np.int64)


def windows(image, radius, border):
    padding = [(radius, radius)] * 2 + [(0, 0)] * (image.ndim - 2)
    padded = np.pad(image, padding, BORDERS[border][1])
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * radius + 1,) * 2, (0, 1))


def correlate(image, weights, border):
    """Sums directly in float64, because filter2D uses a Fourier transform for large matrices."""
    y, x = weights.shape[0] // 2, weights.shape[1] // 2
    padding = [(y, y), (x, x)] + [(0, 0)] * (image.ndim - 2)
    padded = np.pad(image.astype(np.float64), padding, BORDERS[border][1])
    height, width = image.shape[:2]
    terms = (
        w * padded[i : i + height, j : j + width] for (i, j), w in np.ndenumerate(weights) if w
    )
    return sum(terms, np.zeros(image.shape))


def gradients(image, border):
    if image.dtype in (np.uint32, np.int32):
        image = image.astype(np.float64)
    options = {"ddepth": cv2.CV_64F, "borderType": BORDERS[border][0]}
    touched = windows(np.isnan(image), 1, border).any((2, 3))
    return [np.where(touched, np.nan, cv2.Sobel(image, dx=x, dy=1 - x, **options)) for x in (1, 0)]


def copy(image, mosaic=None):
    return image


def gray(image, mosaic=None):
    if mosaic:
        image = debayer(image, mosaic)
    if image.ndim == 2:
        return image
    if image.dtype in (np.uint8, np.uint16, np.float32):
        return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return ((wide(image) @ [9798, 19235, 3735] + 16384) >> 15).astype(image.dtype)


def debayer(image, mosaic):
    return cv2.cvtColor(image, getattr(cv2, f"COLOR_Bayer{PATTERNS[mosaic]}2RGB"))


def median(image, size=3, border="replicate"):
    if np.isnan(image).any():
        around = windows(image, size // 2, border).reshape(*image.shape, -1)
        known, result = ~np.isnan(image), image.copy()
        result[known] = np.nanmedian(around[known], axis=-1)
        return result
    if border == "replicate" and image.dtype not in (np.uint32, np.int32):
        return cv2.medianBlur(image, size)
    around = windows(image, size // 2, border).reshape(*image.shape, -1)
    return np.sort(around)[..., size * size // 2]


def despeckle(image, threshold, border="replicate", mosaic=None):
    result, period = image.copy(), 2 if mosaic else 1
    for y, x in np.ndindex(period, period):
        plane = np.ascontiguousarray(image[y::period, x::period])
        if plane.size:
            middle = median(plane, 3, border)
            far = np.abs(wide(plane) - wide(middle)) > threshold
            result[y::period, x::period] = np.where(far, middle, plane)
    return result


def gaussian(image, sigma, size=None, border="mirror"):
    size = size or round(sigma * (6 if image.dtype == np.uint8 else 8) + 1) | 1
    # OpenCV does not blur along a side that is one pixel long, whatever the border mode.
    if image.dtype in (np.uint8, np.uint16) and (border != "zero" or min(image.shape[:2]) > 1):
        return cv2.GaussianBlur(image, (size, size), sigma, borderType=BORDERS[border][0])
    taps = cv2.getGaussianKernel(size, sigma)
    return saturate(correlate(correlate(image, taps, border), taps.T, border), image.dtype)


def convolve(image, weights, width=None, divisor=1, offset=0, type=None, border="mirror"):
    weights = np.array(weights, np.float64, ndmin=1)
    weights = weights.reshape(-1, width or round(weights.size**0.5))
    if image.dtype == np.uint8 and not type and weights.size <= 49:
        return cv2.filter2D(
            image, -1, weights / divisor, delta=offset, borderType=BORDERS[border][0]
        )
    return saturate(correlate(image, weights, border) / divisor + offset, type or image.dtype)


def sobel(image, norm="l2", scale=1, type=None, border="mirror"):
    x, y = gradients(image, border)
    magnitude = np.abs(x) + np.abs(y) if norm == "l1" else np.hypot(x, y)
    return saturate(magnitude * scale, type or image.dtype)


def canny_by_rule(image, low, high, norm):
    x, y = gradients(image, "replicate")
    strength = np.abs(x) + np.abs(y) if norm == "l1" else x * x + y * y
    low, high = (level if norm == "l1" else level * level for level in (low, high))
    around = windows(strength, 1, "zero")
    rise = np.abs(x) * 13573 / 32768
    maximum = np.select(
        [np.abs(y) < rise, np.abs(y) > rise + 2 * np.abs(x), (x < 0) == (y < 0), True],
        [
            (strength > around[..., 1, 0]) & (strength >= around[..., 1, 2]),
            (strength > around[..., 0, 1]) & (strength >= around[..., 2, 1]),
            (strength > around[..., 0, 0]) & (strength > around[..., 2, 2]),
            (strength > around[..., 0, 2]) & (strength > around[..., 2, 0]),
        ],
    ).astype(bool)
    _, labels = cv2.connectedComponents((maximum & (strength > low)).astype(np.uint8))
    return np.isin(labels, labels[maximum & (strength > high)]).astype(np.uint8) * 255


def canny(image, high, low=None, norm="l1"):
    low, high = sorted([0.4 * high if low is None else low, high])
    if image.dtype == np.uint8:
        return cv2.Canny(image, low, high, L2gradient=norm == "l2")
    return canny_by_rule(image, low, high, norm)


def threshold(image, level):
    return (image.astype(np.float64) > level).astype(np.uint8) * 255


def gaps_of(flat, dark):
    markers = np.float32([255, 32767, 65535, 2**31 - 1, 2**32 - 1, np.finfo("f4").max])
    gaps = (flat == -1) | (flat == -2)
    for image in np.float32(flat), np.float32(dark):
        gaps |= (image == image.max()) & (image.max() in markers)
    return gaps & (gaps.mean() < 0.5)


def flatfield(image, dark=None, flat=None, pedestal=0, type="float32", mosaic=None):
    """`dark` and `flat` are arrays."""
    dark = 0 if dark is None else dark.astype(np.float64)
    gain = 1
    if flat is not None:
        span = flat.astype(np.float64) - dark
        gain = np.divide(
            span[~gaps_of(flat, dark)].mean(), span, np.zeros_like(span), where=span > 0
        )
    return saturate((image.astype(np.float64) - dark) * gain + pedestal, type)


def mask(image, above=None, below=None, map=None, fill=0, mosaic=None):
    """`map` is an array."""
    if above is None and below is None and map is None:
        above = "auto"
    largest = (np.finfo if image.dtype.kind == "f" else np.iinfo)(image.dtype).max
    invalid = image >= largest if above == "auto" else np.zeros(image.shape, bool)
    if above not in (None, "auto"):
        invalid |= wide(image) > above
    if below is not None:
        invalid |= wide(image) < below
    if map is not None:
        invalid[map != 0] = True
    result = image.astype(np.float32 if fill == "nan" else image.dtype)
    result[invalid] = float(fill)
    return result


def extreme_of_square(function, image, size, neutral):
    """OpenCV has no 32-bit integers here, and no rule for NaN."""
    values = image.astype(np.float64) if image.dtype in (np.uint32, np.int32) else image.copy()
    missing = np.isnan(image)
    if missing.any():
        values[missing] = neutral
    result = function(values, np.ones((size, size), np.uint8), borderType=cv2.BORDER_REPLICATE)
    return np.where(missing, image, result.astype(image.dtype))


def erode(image, size=3):
    return extreme_of_square(cv2.erode, image, size, np.inf)


def dilate(image, size=3):
    return extreme_of_square(cv2.dilate, image, size, -np.inf)


def open(image, size=3):
    return dilate(erode(image, size), size)


def close(image, size=3):
    return erode(dilate(image, size), size)


def tophat(image, size=3):
    if image.dtype in (np.uint32, np.int32) or not np.isfinite(image).all():
        with np.errstate(invalid="ignore"):
            return saturate(wide(image) - wide(open(image, size)), image.dtype)
    square = np.ones((size, size), np.uint8)
    return cv2.morphologyEx(image, cv2.MORPH_TOPHAT, square, borderType=cv2.BORDER_REPLICATE)


def crop(image, width, height, x=0, y=0, mosaic=None):
    return np.ascontiguousarray(image[y : y + height, x : x + width])


def flip(image, axis="x", mosaic=None):
    return np.ascontiguousarray(np.flip(image, {"x": 1, "y": 0, "both": (0, 1)}[axis]))


def each_channel(function, image):
    if image.ndim == 2:
        return saturate(function(image.astype(np.float64)), image.dtype)
    return np.dstack([each_channel(function, plane) for plane in np.moveaxis(image, 2, 0)])


def rotate(image, degrees, mosaic=None):
    if degrees % 90 == 0:
        return np.ascontiguousarray(np.rot90(image, -int(degrees) // 90))
    rules = {"reshape": False, "order": 1, "mode": "grid-constant"}
    return each_channel(lambda plane: ndimage.rotate(plane, -degrees, **rules), image)


def remap(image, map):
    """`map` is an array of two pages."""
    positions = np.nan_to_num(map[::-1].astype(np.float64), nan=-9).clip(-9, 1e6)
    rules = {"order": 1, "mode": "grid-constant"}
    return each_channel(lambda plane: ndimage.map_coordinates(plane, positions, **rules), image)


def bin(image, factor=2, mode="mean"):
    height, width = image.shape[0] // factor, image.shape[1] // factor
    blocks = wide(image[: height * factor, : width * factor])
    total = blocks.reshape(height, factor, width, factor, *image.shape[2:]).sum((1, 3))
    if mode == "sum":
        wider = {"uint8": "uint16", "uint16": "uint32", "int16": "int32"}
        return saturate(total, wider.get(image.dtype.name, image.dtype))
    count = factor * factor
    mean = total / count if image.dtype.kind == "f" else (total + count // 2) // count
    return mean.astype(image.dtype)


def convert(image, type, scale=1, offset=0, mosaic=None):
    return saturate(image.astype(np.float64) * scale + offset, type)


def pack(image):
    return np.packbits(image != 0, axis=1, bitorder="little")


def parse(stage):
    name, *words = stage.split()
    options = dict(word.split("=") for word in words)
    for key, text in options.items():
        if not text[0].isalpha():
            numbers = [float(n) if "." in n or "e" in n else int(n) for n in text.split(",")]
            options[key] = numbers if len(numbers) > 1 else numbers[0]
    return name, options


def apply(chain, image, **first):
    """`first` holds extra arguments for the first stage, such as `mosaic`."""
    for stage in chain.split("|"):
        name, options = parse(stage)
        image, first = globals()[name](image, **options | first), {}
    return image


def tolerance(stage, image, expected):
    name, options = parse(stage)
    real = "f" in (image.dtype.kind, expected.dtype.kind)
    rounded = {
        "gray": real,
        "bin": real,
        "gaussian": image.dtype != np.uint8 or min(image.shape[:2]) == 1,
        "convolve": real
        or not all(isinstance(w, int) for w in np.array(options.get("weights"), object, ndmin=1))
        or np.frexp(options.get("divisor", 1))[0] != 0.5,
        "sobel": real or "scale" in options or (options.get("norm") != "l1" and image.itemsize > 1),
        "convert": real or "scale" in options or "offset" in options,
        "flatfield": True,
        "remap": True,
        "rotate": options.get("degrees", 0) % 90,
    }
    if not rounded.get(name):
        return 0
    largest = max(
        np.abs(wide(frame)[np.isfinite(frame)]).max(initial=0) for frame in (image, expected)
    )
    relative = 1e-5 * largest if 4 in (image.itemsize, expected.itemsize) else 0
    return max(relative, expected.dtype.kind != "f")


def check(stage, image, result, **more):
    expected = apply(stage, image, **more)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    allowed = tolerance(stage, image, expected)
    np.testing.assert_allclose(wide(result), wide(expected), rtol=0, atol=allowed, err_msg=stage)
