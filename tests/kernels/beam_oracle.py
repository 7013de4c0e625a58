"""The four steps of the stage beam, as docs/measuring.md states them, in numpy's doubles."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

SHAPE = ["x", "y", "d_major", "d_minor", "angle", "d_x", "d_y"]


def median(pixels):
    result = ndimage.median_filter(np.nan_to_num(pixels), 3, mode="nearest")
    missing = np.isnan(pixels)
    beside = ndimage.binary_dilation(missing, np.ones((3, 3))) & ~missing
    windows = sliding_window_view(np.pad(pixels, 1, "edge"), (3, 3))[beside]
    result[beside] = np.nanmedian(windows.reshape(-1, 9), 1)
    return np.where(missing, np.nan, result)


def moments(weights):
    total, (y, x) = weights.sum(), np.ogrid[: weights.shape[0], : weights.shape[1]]
    centre = (weights * x).sum() / total, (weights * y).sum() / total
    u, v = x - centre[0], y - centre[1]
    a, b, c = ((weights * product).sum() / total for product in (u * u, v * v, u * v))
    spread = np.hypot(a - b, 2 * c)
    sizes = np.sqrt(np.fmax([8 * (a + b + spread), 8 * (a + b - spread), 16 * a, 16 * b], 0))
    angle = np.degrees(np.arctan2(2 * c, a - b)) / 2
    return dict(zip(SHAPE, [*centre, *sizes[:2], angle, *sizes[2:]], strict=True)) | {"sum": total}


def rectangle(shape, ellipse):
    y, x = np.ogrid[: shape[0], : shape[1]]
    turned = (x - ellipse["x"] + 1j * (y - ellipse["y"])) / np.exp(
        1j * np.radians(ellipse["angle"])
    )
    major, minor = (max(3 * ellipse[name], 6) for name in ("d_major", "d_minor"))
    return (abs(turned.real) <= major / 2) & (abs(turned.imag) <= minor / 2)


def beam(image, clip=3):
    pixels = np.where(np.isfinite(image), image.astype("float32"), np.nan).astype(float)
    rows, columns = (np.r_[:n, -n:0] for n in (max(int(0.035 * side), 1) for side in image.shape))
    corners = pixels[np.ix_(rows, columns)]
    row = {"found": 0, **dict.fromkeys(SHAPE, np.nan), "sum": 0}
    row |= {"peak": np.nan, "background": np.nan, "noise": np.nan, "converged": 0}
    if np.isnan(corners).all():
        return row
    unlit = pixels[pixels <= np.nanmean(corners) + 3 * np.nanstd(corners)]
    background, noise = unlit.mean(), unlit.std()
    smooth, weights = median(pixels) - background, pixels - background
    peak = np.nanmax(smooth)
    row |= {"peak": peak, "background": background, "noise": noise}
    if peak <= 5 * noise:
        return row
    weights = np.where(weights >= (-np.inf if clip == "off" else clip * noise), weights, 0)
    ellipse = moments(np.where(smooth >= peak / 2, smooth, 0))
    for _ in range(8):
        inside = weights * rectangle(image.shape, ellipse)
        if inside.sum() <= 0:
            return row
        before, ellipse = ellipse, moments(inside)
        move = max(abs(ellipse[name] - before[name]) for name in SHAPE[:4])
        if move < max(0.1, 0.002 * ellipse["d_major"]):
            row["converged"] = 1
            break
    return row | ellipse | {"found": 1}
