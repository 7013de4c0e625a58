"""Stages, frames and sizes for the kernel tests.

Each case must be compiled, so only a fixed sample runs unless RIMLIGHT_THOROUGH is set.
"""

import os
import zlib

import numpy as np

THOROUGH = bool(os.environ.get("RIMLIGHT_THOROUGH"))
TYPES = ["uint8", "uint16", "int16", "uint32", "int32", "float32"]
BORDERS = ["mirror", "replicate", "zero"]
FUSING = ["tiled", "local", "bands"]


def weights(values):
    return "weights=" + ",".join(map(str, np.ravel(values)))


SEVEN = np.random.default_rng(7).integers(-3, 6, (7, 7))
BINOMIAL = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1])

STENCILS = [
    "median",
    "median size=5",
    "despeckle threshold=20",
    "gaussian sigma=1",
    "gaussian sigma=2.5 size=15",
    "convolve weights=1,2,1,2,4,2,1,2,1 divisor=16",
    "convolve weights=0,-1,0,-1,5,-2,0,1,0 offset=3",
    "convolve weights=0.1,0.7,-0.3 width=3 divisor=0.7",
    "convolve weights=1,0,-1 width=1 type=int16",
    f"convolve {weights(SEVEN)} divisor=64",
    f"convolve {weights(BINOMIAL)} divisor=256",
    "sobel",
    "sobel norm=l1",
    "sobel scale=0.25 type=float32",
    "sobel norm=l1 type=int32",
]
OTHERS = [
    "copy",
    "gray",
    "threshold level=100",
    "threshold level=-0.5",
    "bin",
    "bin factor=3 mode=sum",
    "bin factor=16",
    "crop x=1 y=2 width=3 height=2",
    "convert type=uint8 scale=0.37 offset=4",
    *(f"convert type={name}" for name in TYPES),
    "pack",
]
MORPHOLOGY = ["erode", "dilate", "open", "close", "tophat"]
MASKS = ["mask", "mask fill=nan", "mask above=40.5 below=3 fill=7", "mask above=auto below=-1e10"]
IN_COLOUR = ("copy", "gray", "median", "gaussian", "convolve", "crop", "bin", "convert")


def share(cases, one_in):
    return [c for c in cases if THOROUGH or zlib.crc32(repr(c).encode()) % one_in == 0]


def seeded(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def shapes(rng, least=1):
    """Some shapes are smaller than any radius, some divisible by 4, and some span many tiles."""
    fixed = [(1, 1), (1, 9), (7, 1), (2, 3), (37, 132), (70, 263), (19, 2100)]
    drawn = [tuple(rng.integers(1, 90, 2)) for _ in range(3)]
    return [(max(int(h), least), max(int(w), least)) for h, w in fixed + drawn]


def frame(rng, shape, dtype):
    """A frame with values of every magnitude, and runs of the type's minimum and maximum."""
    if dtype == "float32":
        return rng.normal(0, 300, shape).astype(dtype)
    limits = np.iinfo(dtype)
    image = rng.integers(limits.min, limits.max, shape, dtype, True)
    image[: shape[0] // 2] >>= limits.bits - 6
    extremes = rng.choice(np.array([limits.min, limits.max], dtype), shape)
    image[:, : shape[1] // 4] = extremes[:, : shape[1] // 4]
    return image


def schedules(bench):
    """The fusing schedules that this device can run. The GPU schedules run on every device."""
    return FUSING if bench.preferred_schedule == "bands" else FUSING[:2]
