"""Levels that are measured on each frame, against numpy and OpenCV."""

import cv2
import numpy as np
import pytest
from cases import THOROUGH, TYPES, seeded
from kernel_bench import Refused
from measuring import assert_table, frames, gaussian_spot, some_paths
from table_oracle import stats


def percentile(image, percent):
    valid = image[~np.isnan(image)]
    return float(np.percentile(valid, percent, method="lower")) if valid.size else 0


def sigmas(image, count):
    real, median = image.dtype.kind == "f", percentile(image, 50)
    distances = abs(image - np.float32(median)) if real else abs(image.astype(float) - median)
    level = median + count * max(1.4826 * percentile(distances, 50), 0 if real else 1)
    return float(np.float32(level)) if real else level


def between_class_variance(image, level):
    valid = image[np.isfinite(image)].astype(float)
    upper, lower = valid[valid > level], valid[valid <= level]
    return upper.size * lower.size * (upper.mean() - lower.mean()) ** 2


def measured(bench, level, image, path=""):
    """The header's level, after checking that threshold has used just that number."""
    run = bench.run(f"threshold level={level}", image, schedule=path)
    number = run.header["level"]
    np.testing.assert_array_equal(run.image, 255 * (image.astype(float) > number))
    return number


def scene(dtype, shape=(420, 700)):
    """Noise of 5 on a background of 1,000 (or 100), with a broad spot and a hot pixel."""
    small = dtype == "uint8"
    image = seeded(dtype).normal(100 if small else 1000, 5, shape)
    image = (image + gaussian_spot(shape, 90, 70, 20, 100 if small else 20000)).astype(dtype)
    image[3, 5] = 1e30 if dtype == "float32" else np.iinfo(dtype).max
    return image


@pytest.mark.parametrize("dtype", TYPES if THOROUGH else ["uint16", "int32", "float32"])
def test_percentiles_and_sigmas_equal_numpy(bench, dtype):
    for path in some_paths(bench, dtype):
        for image in *frames(seeded(dtype), dtype), scene(dtype):
            for percent in 0, 99.9, 100:
                assert measured(bench, f"{percent}%", image, path) == percentile(image, percent)
            assert measured(bench, "4.3sigma", image, path) == sigmas(image, 4.3)


def test_a_rank_is_rounded_as_numpy_rounds_it(bench):
    image = np.arange(101, dtype="uint16")[None]
    for percent in 7, 28, 29, 57, 58, 1e-300:  # 100 * 0.29 is 28.999999999999996
        assert measured(bench, f"{percent}%", image) == percentile(image, percent)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "int32"] if THOROUGH else ["uint16"])
def test_otsu_equals_opencv(bench, dtype):
    source = "uint8" if dtype == "uint8" else "uint16"
    shift = 0 if dtype == source else -32768
    for path in some_paths(bench, dtype):
        for image in *frames(seeded(dtype), source), scene(source):
            level = measured(bench, "otsu", (image.astype(int) + shift).astype(dtype), path) - shift
            if image.min() == image.max():
                assert level == image.max()
            else:
                theirs, _ = cv2.threshold(image, 0, 1, cv2.THRESH_OTSU)
                assert level == image[image <= theirs].max()


@pytest.mark.parametrize("dtype", ["uint32", "float32"] if THOROUGH else ["float32"])
def test_otsu_on_a_wide_range_is_nearly_the_best_division(bench, dtype):
    rng = seeded(dtype)
    image = (rng.normal(1e9, 1e8, (30, 50)) + 4e8 * (rng.random((30, 50)) < 0.3)).astype(dtype)
    if dtype == "float32":
        image[0, :3] = np.nan, np.inf, -np.inf
    levels = np.unique(image[np.isfinite(image)])[:-1]
    best = max(between_class_variance(image, level) for level in levels)
    for path in some_paths(bench, dtype):
        level = measured(bench, "otsu", image, path)
        assert between_class_variance(image, level) == pytest.approx(best, 1e-5)
        assert measured(bench, "otsu", np.full((30, 50), 7, dtype), path) == 7
    if dtype == "float32":
        assert measured(bench, "otsu", image * np.nan) == 0


def test_a_level_among_infinities_is_the_greatest_float(bench):
    image, greatest = np.array([[-np.inf, 1, np.inf, np.inf, np.inf]], "float32"), np.finfo("f").max
    levels = [measured(bench, level, image) for level in ("0%", "100%", "5sigma")]
    assert levels == [-greatest, greatest, greatest]


@pytest.mark.parametrize(
    "name", ["laser_hotpixels16.pgm", "coins_gray8.png", "shack_hartmann_float32.tif"]
)
def test_real_frames(bench, frames_folder, name):
    image = cv2.imread(str(frames_folder / name), cv2.IMREAD_UNCHANGED)
    assert measured(bench, "99%", image) == percentile(image, 99)
    assert measured(bench, "5sigma", image) == sigmas(image, 5)
    if image.dtype.kind == "u":
        theirs, _ = cv2.threshold(image, 0, 1, cv2.THRESH_OTSU)
        assert measured(bench, "otsu", image) == image[image <= theirs].max()


def test_the_counts_of_the_largest_frame_do_not_overflow(bench):
    image = np.full((8192, 8192), 65535, "uint16")
    image[:2000], image[2000:4000] = 0, 1000
    for level, expected in ("otsu", 1000), ("30%", 1000), ("5sigma", 65540):
        assert bench.run(f"threshold level={level}", image).header["level"] == expected


@pytest.mark.parametrize("dtype", ["uint16", "float32"] if THOROUGH else ["uint16"])
def test_stats_weighs_by_the_excess_over_a_measured_level(bench, dtype):
    image = scene(dtype)
    image[3, 5] = 1000
    for level in "5sigma", "99%", "otsu", "1000sigma":
        run = bench.run(f"stats above={level}", image)
        assert run.header["level"] == measured(bench, level, image)
        assert_table(run.table, stats(image, run.header["level"]), image, level)


def test_mask_takes_a_measured_level_and_the_next_level_leaves_its_pixels_out(bench):
    image = scene("uint16")
    run = bench.run("mask above=90% below=995 fill=nan", image)
    assert run.header["level"] == percentile(image, 90)
    masked = np.where((image > run.header["level"]) | (image < 995), np.nan, image.astype("f"))
    np.testing.assert_array_equal(run.image, masked)
    chain = "mask above=90% below=995 fill=nan | threshold level=2sigma"
    assert bench.run(chain, image).header["level"] == sigmas(masked, 2)


def test_a_number_is_reported_as_the_level_too(bench):
    image = scene("uint16")
    assert measured(bench, 1002.5, image) == 1002.5
    assert bench.run("mask above=7", image).header["level"] == 7
    assert "level" not in bench.run("mask", image).header


def test_all_colours_of_a_mosaic_count_together(bench):
    image = np.tile(np.array([[40, 20], [20, 10]], "uint16"), (4, 4))
    run = bench.run("mask above=50%", image, {"format": "BayerRG16"})
    np.testing.assert_array_equal(run.image, np.where(image > 20, 0, image))


def test_the_gpu_path_has_no_race_or_stray_access(checked_bench):
    image = scene("uint16", (70, 132))
    assert measured(checked_bench, "5sigma", image, "tiled") == sigmas(image, 5)


def test_mask_refuses_to_measure_a_level_in_colour(bench):
    with pytest.raises(Refused, match="has colour; give above= a number, or put gray first"):
        bench.run("mask above=otsu", np.zeros((2, 2, 3), "uint8"))
