"""The expected tables of spots, edge_points and stats, as columns by name, from scipy and numpy."""

import numpy as np
from scipy import ndimage


def spots(image, level, min_area=1, max_area=np.inf, limit=None):
    pixels = image.astype(float)
    labels, count = ndimage.label(pixels > level, np.ones((3, 3)))
    y, x = np.nonzero(labels)
    blob, values = labels[y, x] - 1, pixels[y, x]

    def total(terms):
        return np.bincount(blob, terms, count)

    def greatest(terms):
        result = np.full(count, -np.inf)
        np.maximum.at(result, blob, terms)
        return result

    weights, area, left, top = values - level, total(None), -greatest(-x), -greatest(-y)
    table = {"x": total(weights * x) / total(weights), "y": total(weights * y) / total(weights)}
    table |= {"area": area, "sum": total(values), "peak": greatest(values), "left": left}
    table |= {"top": top, "width": greatest(x) - left + 1, "height": greatest(y) - top + 1}
    kept = (area >= min_area) & (area <= max_area)
    return {name: column[kept][:limit] for name, column in table.items()}


def gradients(image, sigma):
    """The central differences of the blurred frame."""
    radius = (round(8 * sigma + 1) | 1) // 2
    blurred = ndimage.gaussian_filter(image.astype(float), sigma, mode="mirror", radius=radius)
    return [ndimage.correlate1d(blurred, [-0.5, 0, 0.5], axis, mode="mirror") for axis in (1, 0)]


def edge_points(image, low, high, sigma=1):
    gx, gy = gradients(image, sigma)
    length, across = np.hypot(gx, gy), abs(gx) > abs(gy)
    padded = np.pad(length, 1)
    before = np.where(across, padded[1:-1, :-2], padded[:-2, 1:-1])
    after = np.where(across, padded[1:-1, 2:], padded[2:, 1:-1])
    weak = (before < length) & (length >= after) & (length > low)
    labels, _ = ndimage.label(weak, np.ones((3, 3)))
    at = y, x = np.nonzero(np.isin(labels, labels[weak & (length > high)]))
    offset = (before - after)[at] / (2 * (before - 2 * length + after)[at])
    return {"x": x + offset * across[at], "y": y + offset * ~across[at], "gx": gx[at], "gy": gy[at]}


def stats(image, above=0, saturation=None):
    limits = (np.finfo if image.dtype.kind == "f" else np.iinfo)(image.dtype)
    pixels = image.astype(float)
    valid = pixels[~np.isnan(pixels)]
    row = {"count": valid.size, "sum": valid.sum()}
    names = "mean", "sigma", "min", "max", "max_x", "max_y"
    row |= dict.fromkeys(names, np.nan)
    if valid.size:
        y, x = np.unravel_index(np.nanargmax(pixels), image.shape)
        values = valid.mean(), valid.std(), valid.min(), valid.max(), x, y
        row |= zip(names, values, strict=True)
    row["saturated"] = (valid >= (saturation or limits.max)).sum()
    row |= dict.fromkeys(["x", "y", "sigma_x", "sigma_y"], np.nan)
    weights = np.fmax(pixels - above, 0)
    for name, profile in ("x", weights.sum(0)), ("y", weights.sum(1)):
        if profile.any():
            positions = np.arange(profile.size)
            row[name] = np.average(positions, weights=profile)
            row[f"sigma_{name}"] = np.average((positions - row[name]) ** 2, weights=profile) ** 0.5
    return row
