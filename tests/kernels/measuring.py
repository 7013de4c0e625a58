"""What the tests of the measuring stages share."""

import numpy as np
from cases import THOROUGH, TYPES, frame, shapes


def paths(bench):
    """Values for `schedule` that select the code for GPUs and, on a CPU, the code for CPUs too."""
    return ["tiled", "bands"] if bench.preferred_schedule == "bands" else [bench.preferred_schedule]


def types_and_paths(bench):
    """Each pair must be compiled, so only a sample runs unless RIMLIGHT_THOROUGH is set."""
    if THOROUGH:
        return [(dtype, path) for dtype in TYPES for path in paths(bench)]
    both = [(dtype, path) for dtype in ("uint16", "float32") for path in paths(bench)]
    return [*both, ("uint32", paths(bench)[-1])]


def some_paths(bench, dtype):
    """Each must be compiled, so only uint16 takes both paths unless RIMLIGHT_THOROUGH is set."""
    if THOROUGH or dtype == "uint16":
        return paths(bench)
    return paths(bench)[-1:] if dtype == "float32" else paths(bench)[:1]


def frames(rng, dtype):
    """Frames of many sizes with values of every magnitude, then empty, flat and saturated ones.

    Float frames also come with some pixels NaN, and with all.
    """
    for shape in shapes(rng):
        yield frame(rng, shape, dtype)
    real = dtype == "float32"
    for value in 0, 7, np.nan if real else np.iinfo(dtype).max, -3 if real else np.iinfo(dtype).min:
        yield np.full((130, 260), value, dtype)
    if real:
        image = frame(rng, (150, 301), dtype)
        image[rng.random(image.shape) < 0.2] = image[:, :40] = np.nan
        yield image


def gaussian_spot(shape, x, y, sigma, peak=1000.0):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return peak * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))


def assert_table(table, expected, image, message=""):
    """Agreement to 1e-9 on integer frames and to 1e-5 on float frames, NaN included."""
    assert list(table) == list(expected)
    tolerance = 1e-5 if image.dtype.kind == "f" else 1e-9
    for name, column in expected.items():
        np.testing.assert_allclose(
            table[name],
            np.array(column, float, ndmin=1),
            tolerance,
            tolerance,
            err_msg=f"{name} of {image.shape} {image.dtype} {message}",
        )
