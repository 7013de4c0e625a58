"""The expected results of the stages that remember earlier frames, in numpy's doubles."""

import warnings

import numpy as np
from oracle import saturate


def average(images, frames, mode="mean", type=None):
    """One result for each whole group."""
    stack = np.array(images[: len(images) // frames * frames])
    groups = stack.reshape(-1, frames, *stack.shape[1:]).astype(float)
    with warnings.catch_warnings(action="ignore"):  # of pixels that are NaN in a whole group
        values = getattr(np, f"nan{mode}")(groups, 1)
    values[np.isnan(groups).all(1)] = np.nan
    sums = {"u": "uint32", "i": "int32", "f": "float32"}
    dtype = np.dtype(type or (sums[stack.dtype.kind] if mode == "sum" else stack.dtype))
    return saturate(
        np.floor(values + 0.5) if mode == "mean" and dtype.kind != "f" else values, dtype
    )


def running_means(images, frames):
    """Yields each pixel's mean before and after each frame. NaN leaves it as it was."""
    mean, count = np.full(images[0].shape, np.nan), np.zeros(images[0].shape)
    for image in images:
        before = np.where(count > 0, mean, image)
        valid = np.isfinite(image)
        count += valid
        mean = np.where(valid, before + (image - before) / np.clip(count, 1, frames), mean)
        yield before, mean


def smooth(images, frames):
    return np.array([after for _, after in running_means(images, frames)])


def background(images, frames):
    return np.array(images) - [before for before, _ in running_means(images, frames)]
