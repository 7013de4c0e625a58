"""flip, rotate and remap, and what depends on where a pixel came from."""

from itertools import product

import numpy as np
import oracle
import pytest
import tifffile
from cases import THOROUGH, TYPES, frame, seeded, shapes
from kernel_bench import Refused
from measuring import paths

FLIPS = ["flip", "flip axis=y", "flip axis=both", "rotate degrees=180"]
QUARTERS = [f"rotate degrees={degrees}" for degrees in (90, 270, -90, -270.0)]
KINDS = (
    [*product(TYPES, [(), (3,)], [0, -1])]
    if THOROUGH
    else [("uint16", (), 0), ("uint16", (), -1), ("uint8", (3,), 0), ("float32", (3,), -1)]
)
each_kind = pytest.mark.parametrize(("dtype", "channels", "path"), KINDS)


def save_map(bench, name, positions):
    with tifffile.TiffWriter(bench.state / f"{name}.tif") as file:
        for page in positions:
            file.write(page, metadata=None)


@each_kind
def test_flips_and_quarter_turns_are_exact(bench, dtype, channels, path):
    rng = seeded(dtype)
    for shape in [*shapes(rng), (64, 128), (300, 72)]:
        image = frame(rng, shape + channels, dtype)
        for stage in FLIPS + QUARTERS:
            oracle.check(stage, image, bench.run(stage, image, schedule=paths(bench)[path]).image)


def test_a_whole_turn_changes_nothing(bench):
    image = frame(seeded(), (5, 8), "uint16")
    for degrees in 0, 360, -360:
        np.testing.assert_array_equal(bench.run(f"rotate degrees={degrees}", image).image, image)


@pytest.mark.parametrize(("dtype", "channels", "path"), KINDS if THOROUGH else KINDS[:2])
def test_other_angles_equal_scipy(bench, dtype, channels, path):
    rng = seeded(dtype)
    for shape, degrees in zip(
        [*shapes(rng), (40, 8192)], [*rng.uniform(-360, 360, 10), 0.1], strict=True
    ):
        image, stage = frame(rng, shape + channels, dtype), f"rotate degrees={degrees:.3f}"
        oracle.check(stage, image, bench.run(stage, image, schedule=paths(bench)[path]).image)


@each_kind
def test_remap_equals_scipy(bench, dtype, channels, path):
    rng = seeded(dtype)
    for shape, size in zip(shapes(rng), shapes(rng)[::-1], strict=True):
        image = frame(rng, shape + channels, dtype)
        positions = np.float32([rng.uniform(-2, side + 1, size) for side in shape[::-1]])
        positions[:, ::3] = positions[:, ::3].round()
        positions.flat[rng.integers(positions.size, size=4)] = np.nan, np.inf, -np.inf, 1e30
        save_map(bench, "random", positions)
        run = bench.run("remap map=random", image, schedule=paths(bench)[path])
        oracle.check("remap", image, run.image, map=positions)


def test_nan_spreads_only_where_it_has_weight(bench):
    image = frame(seeded(), (9, 20, 3), "float32")
    image[4, 0] = image[2, 7] = np.nan
    rows, columns = np.indices((9, 20), "float32")
    save_map(bench, "half", np.stack([columns + 0.5, rows]))
    missing = np.isnan(bench.run("remap map=half", image).image[..., 0])
    assert np.argwhere(missing).tolist() == [[2, 6], [2, 7], [4, 0]]


@pytest.mark.parametrize(
    ("shape", "message"),
    [((1, 5, 6), "one page; a map has two"), ((3, 5, 6), "more than two pages")],
)
def test_a_map_needs_two_pages(bench, shape, message):
    save_map(bench, "bad", np.zeros(shape, "float32"))
    with pytest.raises(Refused, match=message):
        bench.run("remap map=bad", np.zeros((5, 6), "uint16"))


def test_moving_pixels_fuses_with_the_steps_before_it(bench):
    image = frame(seeded(), (41, 70), "uint16")
    chain = "crop x=3 y=1 width=60 height=40 | bin | rotate degrees=90"
    for path in paths(bench):
        run = bench.run(chain, image, schedule=path)
        np.testing.assert_array_equal(run.image, oracle.apply(chain, image))
    chain = "convert type=uint8 scale=1 | flip"
    run = bench.run(chain, image)
    np.testing.assert_array_equal(run.image, oracle.apply(chain, image))
    assert (";" not in run.facts["plan"]) == bench.fuses


# Mosaics


@pytest.mark.parametrize("turn", [*FLIPS[:3], *QUARTERS[:2]])
def test_a_mosaics_format_follows_its_pixels(bench, turn):
    for pattern, shape in product(oracle.PATTERNS, product([6, 7], [9, 10])):
        header = {"format": f"Bayer{pattern}16"}
        letters = pattern + {"RG": "GB", "GR": "BG", "GB": "RG", "BG": "GR"}[pattern]
        tile = np.array([ord(letter) for letter in letters], "uint16").reshape(2, 2)
        run = bench.run(turn, np.tile(tile, (5, 5))[: shape[0], : shape[1]].copy(), header)
        turned = "".join(map(chr, run.image[0, :2]))
        assert run.header["format"] == f"Bayer{turned}16"

        image = frame(seeded(), shape, "uint16")
        expected = oracle.debayer(oracle.apply(turn, image), turned)
        np.testing.assert_array_equal(bench.run(f"{turn} | debayer", image, header).image, expected)


def test_a_mosaic_is_not_interpolated(bench):
    with pytest.raises(Refused, match=r'multiple of 90 degrees; put "gray \|" or "debayer \|"'):
        bench.run("rotate degrees=10", np.zeros((4, 4), "uint8"), {"format": "BayerRG8"})


# The header


@pytest.mark.parametrize(
    ("chain", "origin"),
    [
        ("flip", None),
        ("crop x=3 y=1 | bin | rotate degrees=90", None),
        ("rotate degrees=270 | flip axis=y | crop x=2 y=5", None),
        ("crop x=3 y=1 | bin | rotate degrees=90 | rotate degrees=-90", [1, 3]),
        ("flip | flip | crop x=2 y=5", [5, 2]),
    ],
)
def test_the_headers_mapping_gives_each_pixels_place(bench, chain, origin):
    for axis, places in enumerate(np.indices((21, 34), "uint16")[::-1]):
        run = bench.run(chain, 2 * places)  # so that a bin's mean is a whole number
        m, (j, i) = run.header["mapping"][3 * axis :], np.indices(run.image.shape)
        np.testing.assert_array_equal(run.image / 2, m[0] * i + m[1] * j + m[2])
        assert run.header.get("origin") == origin and ("binning" in run.header) == bool(origin)


def test_positions_start_again_after_interpolation(bench):
    image = frame(seeded(), (21, 34), "uint16")
    header = bench.run("flip | crop x=2 y=5 | rotate degrees=5", image).header
    assert not {"mapping", "origin", "binning"} & set(header)
    header = bench.run("flip | rotate degrees=5 | crop x=2 y=5", image).header
    assert header["mapping"] == [1, 0, 2, 0, 1, 5] and "origin" not in header


# Calibrations


@pytest.mark.parametrize("path", [0, -1])
@pytest.mark.parametrize(
    "chains",
    [
        [f"crop x={x} y={y} width={width} height=20" for x, y, width in [(1, 0, 131), (71, 17, 9)]],
        [f"{turn} | crop x=1 y=2 width=30 height=20" for turn in FLIPS[:2] + QUARTERS[:2]],
    ],
    ids=["crop", "turn"],
)
def test_calibrations_of_the_full_frame_follow_it(bench, chains, path):
    rng = seeded()
    image, dark, flat, bad = rng.integers(1, 1000, (4, 37, 132), "uint16")
    for name, pixels in {"dark": dark, "flat": flat + 1000, "bad": bad // 900}.items():
        tifffile.imwrite(bench.state / f"{name}.tif", pixels)
    corrected = oracle.flatfield(oracle.mask(image, map=bad // 900, fill="nan"), dark, flat + 1000)
    for chain in chains:
        whole = f"{chain} | mask map=bad fill=nan | flatfield dark=dark flat=flat"
        result = bench.run(whole, image, schedule=paths(bench)[path]).image
        np.testing.assert_allclose(result, oracle.apply(chain, corrected), 1e-5, err_msg=chain)


def test_a_calibration_has_the_size_of_the_frame_or_of_the_stage(bench):
    image, dark = seeded().integers(0, 1000, (2, 20, 30), "uint16")
    tifffile.imwrite(bench.state / "full.tif", dark)
    tifffile.imwrite(bench.state / "part.tif", dark[:17, :25])
    result = bench.run("crop x=5 y=3 | flatfield dark=part", image).image
    np.testing.assert_array_equal(result, image[3:, 5:] - dark[:17, :25].astype("f4"))
    result = bench.run("flip | flatfield dark=full", image).image  # it has both sizes
    np.testing.assert_array_equal(result, (image - dark.astype("f4"))[:, ::-1])
    for chain in "crop x=5 | flatfield dark=part", "bin | flatfield dark=full":
        with pytest.raises(Refused, match="take it again at this size, or put flatfield before"):
            bench.run(chain, image)
