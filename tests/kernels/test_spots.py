"""The stage spots, against scipy's labels and numpy's sums."""

import cv2
import numpy as np
import pytest
from cases import THOROUGH, TYPES, seeded
from kernel_bench import Refused
from measuring import assert_table, frames, gaussian_spot, paths
from table_oracle import spots

SAMPLE = [("uint16", 0), ("uint16", -1), ("float32", -1), ("uint32", -1)]
MANY = "limit=1000000"


def check(bench, options, image, path="", level=None, **rules):
    run = bench.run(f"spots {options}", image, schedule=path)
    expected = spots(image, run.header["level"] if level is None else level, **rules)
    assert_table(run.table, expected, image, f"{path} {options}")
    return run


def spiral(side):
    """One line that winds from the border to the centre, with gaps of one pixel."""
    image = np.zeros((side, side), "uint16")
    for i in range(0, side // 2 - 1, 2):
        image[i, max(i - 2, 0) : side - i] = image[i : side - i, side - 1 - i] = 9
        image[side - 1 - i, i : side - i] = image[i + 2 : side - i, i] = 9
    return image


@pytest.mark.parametrize(
    ("dtype", "path"), [(t, p) for t in TYPES for p in (0, -1)] if THOROUGH else SAMPLE
)
def test_spots_equals_scipy(bench, dtype, path):
    for image in frames(seeded(dtype), dtype):
        for level in 0, 20.3, -200.5, -1e10, 1e10:
            run = check(bench, f"level={level} {MANY}", image, paths(bench)[path], level)
            assert run.header["level"] == level and "truncated" not in run.header


@pytest.mark.parametrize("density", [0.05, 0.3, 0.41, 0.6, 0.95])
def test_random_shapes_of_every_size_are_connected_and_selected_by_area(bench, density):
    rng = seeded(density)
    for shape in (97, 64), (130, 257), (400, 31):
        image = (rng.integers(1, 65536, shape) * (rng.random(shape) < density)).astype("uint16")
        for path in paths(bench):
            check(bench, f"level=0 {MANY}", image, path)
            check(bench, "level=0 min_area=3", image, path, min_area=3)
            check(bench, "level=0 max_area=1", image, path, max_area=1)
            check(bench, "level=0 min_area=2 max_area=40", image, path, min_area=2, max_area=40)


def test_a_spiral_and_a_comb_across_the_frame_are_one_blob_each(bench):
    comb = np.zeros((700, 901), "uint16")
    comb[:, ::2] = comb[-1] = 5
    for path in paths(bench):
        for image in spiral(1001), comb, comb[::-1], comb.T, np.eye(900, dtype="uint16")[::-1]:
            assert len(check(bench, "level=0", image, path).image) == 1


def test_a_million_blobs_give_the_first_rows_and_their_number(bench):
    image = np.zeros((2000, 2000), "uint16")
    image[::2, ::2] = seeded().integers(1, 65536, (1000, 1000))
    image[1500, 1:100:4] = 7  # joins 25 pairs
    for path in paths(bench):
        run = bench.run("spots level=0", image, schedule=path)
        assert run.header["truncated"] == 10**6 - 25
        assert_table(run.table, spots(image[:10], 0, limit=4096), image, path)
        run = check(bench, "level=0 min_area=2 limit=10", image, path, min_area=2, limit=10)
        assert run.header["truncated"] == 25
        run = bench.run("spots level=0 min_area=2 limit=25", image, schedule=path)
        assert len(run.image) == 25 and "truncated" not in run.header


def test_the_sums_of_the_largest_blob_do_not_overflow(bench):
    image = np.full((8192, 8192), 2**32 - 1, "uint32")
    table = bench.run("spots level=0.5", image).table
    row = [4095.5, 4095.5, image.size, image.size * (2**32 - 1), 2**32 - 1, 0, 0, 8192, 8192]
    assert_table(table, dict(zip(table, row, strict=True)), image)


@pytest.mark.parametrize(("dtype", "base"), [("uint32", 4e9), ("float32", 1e6)])
def test_a_faint_spot_on_a_high_background_far_from_the_origin_is_exact(bench, dtype, base):
    image = (base + gaussian_spot((40, 8000), 7900.3, 20.7, 2, 5)).astype(dtype)
    for level in base, base + 0.9999999, base + 3.5:
        assert len(check(bench, f"level={level}", image).image) == 1


def test_float_blobs_of_very_different_brightness_are_each_accurate(bench):
    image = np.zeros((20, 100), "float32")
    for i, scale in enumerate([1e-30, 1, 1e30]):
        image[5:15, 30 * i : 30 * i + 20] = seeded(i).random((10, 20)) * scale
    table, expected = bench.run("spots level=0", image).table, spots(image, 0)
    for name in "x", "y", "sum", "peak":
        np.testing.assert_allclose(table[name], expected[name], 1e-9)


def test_an_infinite_pixel_spoils_only_its_own_blob(bench):
    table = bench.run("spots level=0", np.array([[1, np.inf, 0, 3]], "float32")).table
    np.testing.assert_array_equal(table["x"], [np.nan, 3])
    assert table["sum"].tolist() == table["peak"].tolist() == [np.inf, 3]


def test_the_default_level_finds_faint_spots_in_noise(bench):
    centres = [[40.3, 30.6], [150.5, 80.1], [90.8, 120.2]]
    image = sum(gaussian_spot((150, 200), x, y, 2, 100) for x, y in centres)
    image = (image + seeded().normal(1000, 5, image.shape)).astype("uint16")
    run = check(bench, "min_area=2", image, min_area=2)
    assert run.header["level"] == pytest.approx(1025, abs=4)
    np.testing.assert_allclose(run.image[:, :2], centres, atol=0.2)


def test_every_run_gives_the_same_bits(bench):
    image = seeded().normal(0, 1, (600, 700)).astype("float32")
    assert len({bench.run("spots level=0.1", image).image.tobytes() for _ in range(5)}) == 1


def test_shifting_cropping_turning_and_binning_move_the_numbers_as_they_should(bench):
    rng = seeded()
    centres = np.array([[60, 50], [150, 80], [100, 130]]) + rng.random((3, 2))
    image = sum(gaussian_spot((200, 240), x, y, 4) for x, y in centres).astype("uint16")
    whole = bench.run("spots level=50", image).table
    np.testing.assert_allclose(np.c_[whole["x"], whole["y"]], centres, atol=0.01)
    dx, dy = rng.integers(1, 35, 2)
    moved = bench.run("spots level=50", np.roll(image, (dy, dx), (0, 1))).table
    shifts = {"x": dx, "left": dx, "y": dy, "top": dy}
    assert_table(moved, {name: whole[name] + shifts.get(name, 0) for name in whole}, image)

    run = bench.run(f"crop x={dx} y={dy} | spots level=50 pixel=2.5um", image)
    scales = {name: 1 if name in ("area", "sum", "peak") else 2.5 for name in whole}
    assert_table(run.table, {name: whole[name] * scales[name] for name in whole}, image)
    assert run.header["unit"] == "um"

    turned = bench.run("rotate degrees=90 | spots level=50", image).table
    order = np.argsort(turned["y"])
    assert_table({name: column[order] for name, column in turned.items()}, whole, image)

    binned = bench.run("crop x=5 y=4 | bin factor=2 | spots level=50", image).table
    np.testing.assert_allclose(np.c_[binned["x"], binned["y"]], centres, atol=0.03)
    seen = spots(bench.run("crop x=5 y=4 | bin factor=2", image).image, 50)
    for name, origin in ("left", 5), ("top", 4), ("width", 0), ("height", 0):
        np.testing.assert_array_equal(binned[name], origin + 2 * seen[name])


@pytest.mark.parametrize("name", ["beads_imagej_be_stack.tif", "shack_hartmann_float32.tif"])
def test_real_frames(bench, frames_folder, name):
    image = cv2.imread(str(frames_folder / name), cv2.IMREAD_UNCHANGED)
    for options in "", "level=98%":
        assert len(check(bench, options, image).image) > 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [("min_area=9 max_area=8", "max_area is less than min_area"), ("limit=0", "limit=0")],
)
def test_wrong_options_are_refused_with_the_cause(bench, options, cause):
    with pytest.raises(Refused, match=cause):
        bench.run(f"spots {options}", np.zeros((2, 2), "uint8"))
