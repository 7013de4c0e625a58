"""The expected tables of spots and edge_points, as columns by name, from scipy and numpy."""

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
