"""Each stage by itself, against the oracle, by the schedule that the daemon would choose."""

from itertools import product

import cv2
import numpy as np
import oracle
import pytest
import tifffile
from cases import (
    BORDERS,
    IN_COLOUR,
    OTHERS,
    STENCILS,
    TYPES,
    frame,
    seeded,
    shapes,
    share,
    weights,
)

EVERY_TYPE = [*product(OTHERS, TYPES)] + [
    (f"{stage} border={border}", dtype)
    for stage, border, dtype in product(STENCILS, BORDERS, TYPES)
]
COMMON = [*product(STENCILS + OTHERS[:9], ["uint8", "uint16"])]
COLOUR = [(stage, dtype) for stage, dtype in EVERY_TYPE if stage.startswith(IN_COLOUR)]


def check_sizes(bench, stage, dtype, *channels):
    rng = seeded(stage, dtype)
    for shape in shapes(rng, 16 if stage.startswith(("bin", "crop")) else 1):
        image = frame(rng, (*shape, *channels), dtype)
        oracle.check(stage, image, bench.run(stage, image).image)


@pytest.mark.parametrize(("stage", "dtype"), COMMON + share(EVERY_TYPE, 14))
def test_stage_matches_the_oracle(bench, stage, dtype):
    check_sizes(bench, stage, dtype)


@pytest.mark.parametrize(
    ("stage", "dtype"), [("gray", "uint8"), ("gray", "uint16"), *share(COLOUR, 20)]
)
def test_stage_works_on_each_channel(bench, stage, dtype):
    check_sizes(bench, stage, dtype, 3)


def test_gray_of_every_colour_is_opencvs(bench):
    image = np.arange(1 << 24, dtype="<u4").view("uint8").reshape(4096, 4096, 4)[..., :3].copy()
    assert np.array_equal(bench.run("gray", image).image, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))


@pytest.mark.parametrize(
    ("stage", "dtype"),
    [
        ("gaussian sigma=32", "uint8"),
        *share([("gaussian sigma=32", "uint16"), ("gaussian sigma=32", "float32")], 99),
        ("gaussian sigma=0.01", "uint8"),
        (f"convolve {weights(seeded(31).integers(0, 3, 961))} divisor=1024", "uint8"),
    ],
    ids=lambda value: value[:30],
)
def test_largest_and_smallest_windows(bench, stage, dtype):
    for shape in (3, 5), (150, 300):
        image = frame(seeded(stage), shape, dtype)
        oracle.check(stage, image, bench.run(stage, image).image)


def test_the_magnitude_of_no_gradient_is_not_minus_zero(bench):
    result = bench.run("sobel norm=l1", np.ones((9, 80), np.float32)).image
    assert not np.signbit(result).any()


def test_gaussian_taps_are_those_of_opencv(bench):
    line = np.zeros((9, 9), np.uint8)
    line[:, 4] = 255
    assert bench.run("gaussian sigma=1", line).image[4].tolist() == [
        0,
        1,
        14,
        62,
        102,
        62,
        14,
        1,
        0,
    ]


@pytest.mark.parametrize("dtype", TYPES[:5])
def test_convert_rounds_to_even_saturates_and_zeroes_nan(bench, dtype):
    values = [
        np.nan,
        np.inf,
        -np.inf,
        0.5,
        1.5,
        2.5,
        -0.5,
        -1.5,
        254.5,
        3e9,
        -3e9,
        5e9,
        2**31,
        8388609,
    ]
    image = np.tile(np.array(values, np.float32), (9, 10))
    stage = f"convert type={dtype}"
    np.testing.assert_array_equal(bench.run(stage, image).image, oracle.apply(stage, image))


def test_nan_spreads_only_as_far_as_the_window(bench):
    image = frame(seeded(), (40, 80), "float32")
    image[20, 40] = np.nan
    result = bench.run("gaussian sigma=1", image).image
    assert np.isnan(result).sum() == 81
    oracle.check("gaussian sigma=1", image, result)


@pytest.mark.parametrize(
    ("options", "dtype"),
    [("dark=d flat=f", "uint16"), ("dark=d pedestal=9 type=uint8", "uint8"), ("flat=f", "float32")],
)
def test_flatfield(bench, options, dtype):
    rng = seeded(options)
    images = {
        "dark": rng.uniform(0, 30, (33, 70)).astype("f4"),
        "flat": rng.integers(0, 200, (33, 70), "u2"),
    }
    tifffile.imwrite(bench.state / "d.tif", images["dark"])
    tifffile.imwrite(bench.state / "f.TIFF", images["flat"])
    image, stage = frame(rng, (33, 70), dtype), f"flatfield {options}"
    used = {key: value for key, value in images.items() if key in options}
    oracle.check(stage, image, bench.run(stage, image).image, **used)


@pytest.mark.parametrize(
    ("dtype", "gap", "stored"),
    [
        ("uint8", 255, "float32"),
        ("uint16", 65535, "float32"),
        ("uint16", 65535, "uint16"),
        ("uint16", 2**32 - 1, "uint32"),  # the detector had more bits when the flat was taken
        ("uint16", -1, "int32"),
        ("uint16", -2, "float32"),
        ("uint16", 2**31 - 1, "int32"),
    ],
)
def test_gaps_are_left_out_of_the_mean_of_a_flat(bench, dtype, gap, stored):
    dark, flat, image = np.full((3, 8, 16), [[[20]], [[220]], [[120]]])
    dark[:, 7:9] = flat[:, 7:9] = gap
    image[:, 7:9] = np.iinfo(dtype).max
    images = {"dark": dark.astype(stored), "flat": flat.astype(stored)}
    for name, pixels in images.items():
        tifffile.imwrite(bench.state / f"{name}{gap}{stored}.tif", pixels)
    masked = oracle.mask(image.astype(dtype), fill="nan")
    for names, level in (("dark", "flat"), 100), (("flat",), 120):
        stage = "flatfield " + " ".join(f"{name}={name}{gap}{stored}" for name in names)
        result = bench.run(f"mask fill=nan | {stage}", image.astype(dtype)).image
        np.testing.assert_array_equal(result, np.where(np.isnan(masked), np.nan, level))
        oracle.check(stage, masked, result, **{name: images[name] for name in names})


@pytest.mark.parametrize(
    ("flat", "dark", "mean"),
    [
        ([100, 255, 300, 345], 0, 250),  # 255 is not the greatest value
        ([65535, 65536, 3, 2], 0, 32769),
        ([255, 255, 255, 35], 0, 200),  # too many pixels to be gaps
        ([-50, -40, -30, -20], -100, 65),
        ([10, 20, 30, 90], [0, 0, 0, 65535], 20),  # only the dark has a gap
    ],
)
def test_which_pixels_of_a_calibration_are_gaps(bench, flat, dark, mean):
    images = {"flat": np.array([flat], "f4"), "dark": np.full((1, 4), dark, "f4")}
    for name, pixels in images.items():
        tifffile.imwrite(bench.state / f"{name}{mean}.tif", pixels)
    stage = f"flatfield dark=dark{mean} flat=flat{mean}"
    result = bench.run(stage, images["flat"]).image
    np.testing.assert_allclose(result[0, :3], mean, rtol=1e-6)
    oracle.check(stage, images["flat"], result, **images)


def test_geometry_notes_follow_crop_bin_and_pack(bench):
    chain = "crop x=3 y=5 width=60 height=30 | bin | crop x=2 y=1 width=21 height=9 | pack"
    image = frame(seeded(), (40, 70), "uint8") // 4
    run = bench.run(chain, image)
    np.testing.assert_array_equal(run.image, oracle.apply(chain, image))
    assert [run.header[key] for key in ("origin", "binning", "packed_width")] == [[7, 7], 2, 21]


def test_a_result_is_bits_only_if_nothing_follows_pack(bench):
    image = np.ones((4, 20), "uint8")
    assert bench.run("pack | copy", image).header["packed_width"] == 20
    assert "packed_width" not in bench.run("pack | convert type=float32", image).header


def test_a_users_stage_gives_what_its_text_says(bench):
    image = frame(seeded(), (40, 70), "uint8")
    exact = image.astype(np.float64)
    expected = oracle.saturate(exact + 2 * (exact - cv2.blur(exact, (3, 3))), "uint8")
    np.testing.assert_array_equal(bench.run("unsharp amount=2", image).image, expected)
