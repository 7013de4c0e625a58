"""erode, dilate, open, close and tophat equal OpenCV's by every schedule."""

from itertools import product

import numpy as np
import oracle
import pytest
from cases import MORPHOLOGY, THOROUGH, TYPES, frame, schedules, seeded, shapes
from kernel_bench import Refused

SAMPLE = [
    ("erode", "uint8", 3, "tiled"),
    ("erode size=31", "uint32", 1, "bands"),
    ("dilate size=9", "uint8", 1, "bands"),
    ("dilate size=5", "float32", 1, "local"),
    ("open size=17", "float32", 1, "bands"),
    ("close size=7", "uint16", 1, "local"),
    ("tophat size=15", "uint16", 1, "bands"),
    ("tophat size=5", "int16", 3, "bands"),
    ("tophat", "int32", 1, "direct"),
    ("tophat size=1", "uint8", 1, "bands"),
]
EVERY_KIND = [
    (f"{name} size={size}", *rest)
    for name, size, *rest in product(
        MORPHOLOGY, [3, 7, 15, 31], TYPES, [1, 3], ["direct", "tiled", "local", "bands"]
    )
]


@pytest.mark.parametrize(
    ("stage", "dtype", "channels", "schedule"), SAMPLE + (EVERY_KIND[::7] if THOROUGH else [])
)
def test_morphology_equals_opencv(bench, stage, dtype, channels, schedule):
    if schedule not in ["direct", *schedules(bench)]:
        schedule = "local"
    rng = seeded(stage, dtype)
    for shape in shapes(rng):
        image = frame(rng, (*shape, channels)[: 2 + (channels > 1)], dtype)
        if dtype == "float32":
            image[rng.random(image.shape) < 0.2] = image[:, 50:90] = np.nan
            image.flat[rng.integers(image.size, size=2)] = np.inf, -np.inf
        oracle.check(stage, image, bench.run(stage, image, schedule=schedule).image)


@pytest.mark.parametrize("size", range(1, 32, 2) if THOROUGH else [11, 21, 23])
def test_one_bright_pixel_dilates_to_a_square(bench, size):
    image, expected = np.zeros((2, 40, 200), "uint16")
    image[20, 64] = expected[20 - size // 2 :, 64 - size // 2 :][:size, :size] = 9
    np.testing.assert_array_equal(bench.run(f"dilate size={size}", image).image, expected)


def test_morphology_fuses_with_its_neighbours(bench):
    chain, image = "convert type=uint8 | open | threshold level=5", frame(seeded(), (37, 132), "u2")
    run = bench.run(chain, image)
    np.testing.assert_array_equal(run.image, oracle.apply(chain, image))
    assert (";" not in run.facts["plan"]) == bench.fuses


@pytest.mark.parametrize(
    ("stage", "message"), [("open size=4", "must be odd; use 3 or 5"), ("erode size=33", "31")]
)
def test_a_bad_size_is_refused(bench, stage, message):
    with pytest.raises(Refused, match=message):
        bench.run(stage, np.zeros((4, 4), "uint8"))
