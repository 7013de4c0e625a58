"""`stats` with a measured level, beside the time that numpy or OpenCV takes for the level alone."""

import cv2
import numpy as np
from comparison import compare, host_ns, spots_frame


def five_sigma(image):
    def median(values):
        return float(np.partition(values.ravel(), (values.size - 1) // 2)[(values.size - 1) // 2])

    middle = median(image)
    deviation = 1.4826 * median(abs(image - np.float32(middle)))
    level = middle + 5 * max(deviation, image.dtype.kind != "f")
    return float(np.float32(level)) if image.dtype.kind == "f" else level


def otsu(image):
    return cv2.threshold(image, 0, 1, cv2.THRESH_OTSU)[0]


def row(bench, level, image, label):
    peer, find = ("OpenCV", otsu) if level == "otsu" else ("numpy", five_sigma)
    fixed = bench.run(f"stats above={find(image)}", image).table

    def check(table):
        np.testing.assert_allclose(list(table.values()), list(fixed.values()), 1e-12)

    chain = f"stats above={level}"
    return compare(
        bench,
        chain,
        image,
        check,
        peer,
        lambda: host_ns(lambda: find(image)),
        0,
        f"{chain} ({label})",
    )


def rows(bench):
    image = spots_frame()
    yield row(bench, "5sigma", image, "spots")
    yield row(bench, "5sigma", np.full_like(image, 100), "constant")
    yield row(bench, "5sigma", (image * 1.01).astype("float32"), "spots")
    yield row(bench, "otsu", image, "spots")
