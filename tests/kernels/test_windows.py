"""The stage windows, against numpy."""

from fractions import Fraction
from math import floor

import numpy as np
import pytest
import tifffile
from cases import frame, seeded
from kernel_bench import Refused
from measuring import assert_table, frames, gaussian_spot, paths, types_and_paths

COLUMNS = "sum", "mean", "min", "max", "x", "y"


def edge(position):
    return floor(position + Fraction(1, 2))


def windows(image, boxes, above=0, origin=(0, 0), factor=1):
    """`image` is what the stage sees, after a crop at `origin` and binning by `factor`."""
    xs, ys = (
        start + factor * np.arange(size) + (factor - 1) / 2
        for start, size in zip(origin, image.shape[::-1], strict=True)
    )
    rows = []
    for x, y, width, height in boxes:
        across = slice(*np.searchsorted(xs, [edge(x) - 0.5, edge(x + width) - 0.5], "right"))
        down = slice(*np.searchsorted(ys, [edge(y) - 0.5, edge(y + height) - 0.5], "right"))
        pixels = image[down, across].astype(float)
        valid, weights = pixels[~np.isnan(pixels)], np.fmax(pixels - above, 0)
        values, centre = [np.nan] * 3, [np.nan] * 2
        if valid.size:
            values = valid.mean(), valid.min(), valid.max()
        if weights.any():
            centre = np.array([weights.sum(0) @ xs[across], weights.sum(1) @ ys[down]])
            centre /= weights.sum()
        rows.append([valid.sum(), *values, *centre])
    return dict(zip(COLUMNS, np.transpose(rows), strict=True))


def grid(text):
    x, y, pitch, columns, rows = map(Fraction, text.split(","))
    cells = np.ndindex(int(rows), int(columns))
    return [(x + i * pitch, y + j * pitch, pitch, pitch) for j, i in cells]


def listed(boxes):
    return "list=" + ",".join(map(str, np.ravel(boxes)))


def drawn_boxes(rng, shape, count=8):
    """The whole frame, more than that, its last pixel, and windows that may reach outside."""
    height, width = shape
    corners = rng.integers(0, [width, height], (count, 2))
    sizes = rng.integers(1, [width + 2, height + 2], (count, 2))
    fixed = [(0, 0, width, height), (-3, -5, 99999, 99999), (width - 1, height - 1, 1, 1)]
    return fixed + np.hstack([corners, sizes]).tolist()


def test_windows_equals_numpy(bench):
    for dtype, path in types_and_paths(bench):
        rng = seeded(dtype)
        long_lines = [frame(rng, shape, dtype) for shape in ((3, 32768), (32768, 4))]
        for image in *frames(rng, dtype), *long_lines:
            for above in 0, 20.3, 6.9999999, -1e10, 1e10:
                boxes = drawn_boxes(rng, image.shape)
                run = bench.run(f"windows {listed(boxes)} above={above}", image, schedule=path)
                assert_table(run.table, windows(image, boxes, above), image, f"{path} {above}")
                assert run.header["level"] == above


def test_windows_that_cover_the_largest_frame_are_exact(bench):
    most = 2**32 - 1
    image = np.full((8192, 8192), most, "uint32")
    image[8000, 8100] -= 1
    boxes = [(0, 0, 8192, 8192), (1, 2, 8000, 8190), (5, 6, 1, 1)]
    table = bench.run(f"windows {listed(boxes)} above=-5.5", image).table
    assert table["sum"].tolist() == [float(2**26 * most - 1), float(8000 * 8190 * most), most]
    assert table["min"].tolist() == [most - 1, most, most]
    np.testing.assert_allclose(table["x"], [4095.5, 4000.5, 5], 1e-12)
    np.testing.assert_allclose(table["y"], [4095.5, 4096.5, 6], 1e-12)


@pytest.mark.parametrize("cells", ["0,0,2.55,100,100", "-1.5,0.45,22.95,11,12", "3,4,1,7,2"])
def test_a_grid_gives_each_pixel_to_one_cell(bench, cells):
    image, boxes = frame(seeded(), (256, 256), "uint16"), grid(cells)
    (x, y, _, _), (last_x, last_y, pitch, _) = boxes[0], boxes[-1]
    covered = image[edge(y) : edge(last_y + pitch), max(edge(x), 0) : edge(last_x + pitch)]
    for path in paths(bench):
        table = bench.run(f"windows grid={cells}", image, schedule=path).table
        assert_table(table, windows(image, boxes), image, path)
        assert table["sum"].sum() == covered.sum()


def test_a_list_may_fill_the_chain(bench):
    image = frame(seeded(), (20, 20), "uint16")
    boxes = seeded().integers(1, 10, (8000, 4)).tolist()
    assert_table(bench.run(f"windows {listed(boxes)}", image).table, windows(image, boxes), image)


@pytest.mark.parametrize("factor", [2, 3])
def test_windows_stay_in_place_under_crop_and_bin(bench, factor):
    rng = seeded(factor)
    image = frame(rng, (100, 120), "uint16")
    boxes = [*rng.integers([30, 30, 3, 3], [60, 60, 70, 70], (40, 4)).tolist(), (0, 0, 35, 35)]
    for x, y in rng.integers(0, 30, (4, 2)):
        region = f"crop x={x} y={y} width=72 height=66 | bin factor={factor} mode=sum"
        seen = image[y : y + 66, x : x + 72].reshape(66 // factor, factor, -1, factor).sum((1, 3))
        run = bench.run(f"{region} | windows {listed(boxes)} pixel=2um", image)
        expected = windows(seen, boxes, 0, (x, y), factor)
        expected |= {name: 2 * expected[name] for name in "xy"}
        assert_table(run.table, expected, image)
        assert run.header["unit"] == "um"


def test_a_centroid_follows_its_spot_and_every_run_gives_the_same_bits(bench):
    for x, y in seeded().uniform(100, 200, (3, 2)):
        image = (1000 + gaussian_spot((300, 300), x, y, 3)).astype("float32")
        for path in paths(bench):
            chain = "windows list=50,60,200,190 above=1000"
            first, second = (bench.run(chain, image, schedule=path) for _ in range(2))
            assert [*first.table["x"], *first.table["y"]] == pytest.approx([x, y], abs=1e-4)
            assert first.image.tobytes() == second.image.tobytes()


def test_a_grid_measures_the_spots_of_a_shack_hartmann_sensor(bench, frames_folder):
    image = tifffile.imread(f"{frames_folder}/shack_hartmann_float32.tif").astype("float32")
    cells, above = "17.96,0.4,22.95,22,22", float(image.max()) / 10
    boxes = grid(cells)
    for path in paths(bench):
        table = bench.run(f"windows grid={cells} above={above}", image, schedule=path).table
        assert_table(table, windows(image, boxes, above), image, path)
    centres = np.array(boxes, float)[:, :2] + (22.95 - 1) / 2
    offsets = np.hypot(table["x"] - centres[:, 0], table["y"] - centres[:, 1])
    assert (offsets < 3).sum() > 400


def test_a_measured_level_is_that_of_the_whole_frame(bench):
    rng = seeded()
    image = rng.poisson(100 + gaussian_spot((90, 120), 40, 50, 3)).astype("uint16")
    boxes = drawn_boxes(rng, image.shape)
    run = bench.run(f"windows {listed(boxes)} above=90%", image)
    assert run.header["level"] == np.percentile(image, 90, method="lower")
    assert_table(run.table, windows(image, boxes, run.header["level"]), image)


def test_the_total_area_is_limited(bench):
    for side, most in (1024, 16), (64, 1024):
        image = np.ones((side, side), "uint16")
        boxes = [(0, 0, 5000, 5000)] * most
        assert (bench.run(f"windows {listed(boxes)}", image).table["sum"] == image.size).all()
        limit = most * image.size
        with pytest.raises(Refused, match=f"cover {limit + 1:,} pixels.*limit of {limit:,}"):
            bench.run(f"windows {listed(boxes)},0,0,1,1", image)


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        ("windows", "give exactly one of list=.*grid=.*file="),
        ("windows list=0,0,1,1 grid=0,0,1,1,1", ">>grid=0,0,1,1,1<<.*exactly one"),
        ("windows list=0,0,1,1,5", "has 5 numbers; give four for each window"),
        ("windows list=0,0,1,1,2,2,3,0", "window 2 has a height of 0"),
        ("windows grid=0,0,4,2", "has 4 numbers; give five"),
        ("windows grid=0,0,0.5,2,2", "the pitch is 0.5"),
        ("windows grid=0,0,2,2.5,2", "2.5 columns"),
        ("windows grid=0,0,1,101,100", "101x100 is past the limit of 10,000 windows"),
        (
            "windows list=0,0,1,1,30,2,5,6",
            r"window 2 of the list \(x=30 y=2 width=5 height=6\): it lies outside the frame, "
            "which has x from 0 to 29 and y from 0 to 19",
        ),
        ("windows list=-5,0,5,5", "window 1 of the list.*outside"),
        ("windows grid=0,0,10,3,3", r"window 7 of the grid \(x=0 y=20 .*outside"),
        ("crop x=1 y=2 width=8 | windows list=9,0,5,5", "x from 1 to 8 and y from 2 to 19"),
        ("bin mode=sum | windows list=1,1,1,1", "window 1 .*centre of no binned pixel"),
        ("convolve weights=" + "1," * 961 + "1", "past the limit of 961 numbers"),
    ],
    ids=lambda text: text[:40],
)
def test_wrong_windows_are_refused_with_the_cause(bench, chain, cause):
    with pytest.raises(Refused, match=cause):
        bench.run(chain, np.zeros((20, 30), "uint16"))
