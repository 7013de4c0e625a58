"""Missing pixels: what each stage does with NaN, and how `mask` marks them."""

from itertools import product

import cv2
import numpy as np
import oracle
import pytest
import tifffile
from cases import MASKS, TYPES, frame, schedules, seeded, shapes, share
from kernel_bench import Refused

GAP = np.iinfo("uint32").max


def with_nan(rng, shape):
    """Single missing pixels, and an area in which most are missing."""
    image = frame(rng, shape, "float32")
    image[rng.random(shape) < np.where(np.indices(shape)[1] < shape[1] // 3, 0.6, 0.02)] = np.nan
    return image


def test_median_leaves_a_nan_where_it_is(bench):
    image = np.full((9, 9), 10, np.float32)
    image[4, 4] = np.nan
    for stage in "median", "median size=5", "despeckle threshold=1":
        np.testing.assert_array_equal(bench.run(stage, image).image, image, stage)


@pytest.mark.parametrize("stage", ["median", "median size=5", "despeckle threshold=20"])
def test_medians_ignore_nan_among_the_neighbours(bench, stage):
    rng = seeded(stage)
    for shape, schedule in product(shapes(rng), ["default", *schedules(bench)[:1]]):
        image = with_nan(rng, shape)
        result = bench.run(stage, image, schedule=schedule).image
        np.testing.assert_array_equal(result, oracle.apply(stage, image))


@pytest.mark.parametrize(
    "stage",
    [
        "gaussian sigma=1",
        "convolve weights=0,-1,0,-1,5,-2,0,1,0 offset=3",
        "sobel",
        "sobel norm=l1 type=int32",
        "bin factor=3 mode=sum",
        "threshold level=-0.5",
        "mask above=40.5 below=3 fill=7",
        "pack",
    ],
)
def test_nan_reaches_only_what_the_manual_says(bench, stage):
    image = with_nan(seeded(stage), (40, 200))
    oracle.check(stage, image, bench.run(stage, image).image)


@pytest.mark.parametrize("way", ["default", "tiled"])
def test_canny_leaves_nan_out_of_its_edges_and_percentiles(bench, way):
    image = cv2.GaussianBlur(seeded().normal(0, 700, (120, 200)), (0, 0), 2).astype("float32")
    image[:, 30:150] = image[60, 170] = np.nan
    run = bench.run("canny high=90% low=50%", image, schedule=way)
    low, high = run.header["thresholds"]
    magnitude = np.abs(oracle.gradients(image, "replicate")).sum(0)
    np.testing.assert_allclose([low, high], np.nanpercentile(magnitude, [50, 90]), rtol=0.02)
    np.testing.assert_array_equal(run.image, oracle.canny(image, high, low))
    assert run.image.any() and not run.image[np.isnan(magnitude)].any()
    run = bench.run("canny high=90% low=50%", np.full_like(image, np.nan), schedule=way)
    assert not run.image.any() and run.header["thresholds"] == [0, 0]


@pytest.mark.parametrize(
    ("stage", "dtype"), [*product(MASKS[:2], ["uint32"]), *share([*product(MASKS, TYPES)], 3)]
)
def test_mask_matches_the_oracle(bench, stage, dtype):
    rng = seeded(stage, dtype)
    for shape in shapes(rng):
        image = frame(rng, shape, dtype)
        if dtype == "float32":
            image.flat[0] = np.finfo(dtype).max
        oracle.check(stage, image, bench.run(stage, image).image)


@pytest.mark.parametrize("limits", ["above=-3", "below=300", "above=300", "above=9 below=10"])
def test_mask_takes_limits_outside_the_types_range(bench, limits):
    image, stage = np.arange(256, dtype="uint8").reshape(2, -1), f"mask {limits} fill=7"
    oracle.check(stage, image, bench.run(stage, image).image)


@pytest.mark.parametrize("channels", [(), (3,)])
def test_with_a_map_the_types_maximum_is_valid_unless_asked_for(bench, channels):
    rng = seeded()
    bad = rng.integers(0, 2, (33, 70), "u4") << 31
    tifffile.imwrite(bench.state / "bad.tif", bad)
    image = frame(rng, (33, 70, *channels), "uint8")
    for stage in "mask map=bad fill=9", "mask map=bad above=auto fill=9":
        oracle.check(stage, image, bench.run(stage, image).image, map=bad)
    with pytest.raises(Refused, match=r"bad is 70x33, but the frame is 70x9.*mask before bin"):
        bench.run("mask map=bad", image[:9])


def test_a_fill_that_the_type_cannot_hold_is_refused(bench):
    for fill in "-1", "0.5", "256":
        with pytest.raises(Refused, match=f"fill={fill} does not fit uint8"):
            bench.run(f"mask fill={fill}", np.zeros((2, 2), "uint8"))


def test_a_masked_gap_is_no_count(bench):
    image = np.full((8, 8), 3, "uint16")
    image[1, 1] = 65535
    result = bench.run("mask fill=nan | bin factor=4 mode=sum", image).image
    np.testing.assert_array_equal(result, [[np.nan, 48], [48, 48]])


def test_canny_finds_a_feature_beside_a_gap_and_not_the_gap(bench):
    y, x = np.indices((200, 300))
    radius = np.hypot(x - 110, y - 100)
    image = seeded().poisson(np.where(radius < 30, 400, 100)).astype("uint32")
    image[:, 150:187] = GAP
    edges = bench.run("mask fill=nan | gaussian sigma=1.5 | canny high=99%", image).image > 0
    assert edges.sum() > 170 and (np.abs(radius[edges] - 30) < 2).all()
