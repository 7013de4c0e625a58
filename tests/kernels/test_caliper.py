"""The stage caliper, against drawn edges, and against scipy's interpolation and derivative."""

import cv2
import numpy as np
import pytest
from cases import THOROUGH, seeded
from kernel_bench import Refused
from measuring import frames, paths, types_and_paths
from scipy import ndimage, special

SHAPE, CENTRE = (200, 240), 120.3 + 99.6j


def drawn(edges, angle=0.0, blur=0.8, shape=SHAPE, centre=CENTRE):
    """Straight edges, each a distance from the centre in the direction `angle`, and a height."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    along = ((columns + 1j * rows - centre) / np.exp(1j * np.radians(angle))).real
    steps = (height * special.ndtr((along - distance) / blur) for distance, height in edges)
    return sum(steps, np.full(shape, 50.0))


def noisy(rng, image, noise=2, dtype="uint16"):
    image = image + rng.normal(0, noise, image.shape)
    return (image if dtype == "float32" else image.round()).astype(dtype)


def caliper(angle=0.0, reach=60, centre=CENTRE):
    start, end = (centre + side * reach * np.exp(1j * np.radians(angle)) for side in (-1, 1))
    return f"caliper from={start.real},{start.imag} to={end.real},{end.imag}"


def expected(image, start, end, width, sigma, level):
    """The distance and the contrast of each edge, for a caliper far from the frame's border."""
    length, margin = abs(end - start), int(np.ceil(3 * sigma)) + 1
    distances = np.arange(-margin, np.ceil(length) + margin + 1)
    grid = distances + 1j * (np.arange(width) - (width - 1) / 2)[:, None]
    places = start + grid * (end - start) / length
    samples = ndimage.map_coordinates(image.astype(float), [places.imag, places.real], order=1)

    def slope(values):
        return ndimage.gaussian_filter1d(values, sigma, order=1, truncate=(margin - 1) / sigma)

    contrast = slope(np.nanmean(samples, 0)) / slope(1.0 * (distances >= 0)).max()
    rows = []
    for i in range(margin, len(distances) - margin):
        a, m, c = np.sign(contrast[i]) * contrast[i - 1 : i + 2]
        offset = (a - c) / (2 * (a - 2 * m + c))
        height = m - (a - c) * offset / 4
        if a < m >= c and height > level and 0 <= distances[i] + offset <= length:
            rows.append([distances[i] + offset, np.sign(contrast[i]) * height])
    return np.reshape(rows, (-1, 2))


def test_caliper_equals_scipy_at_the_level_that_it_reports(bench):
    for dtype, path in types_and_paths(bench):
        rng = seeded(dtype)
        for width, sigma, level in (21, 1, "auto"), (1, 0.5, 9), (8, 2.5, "auto"), (50, 1, 0.3):
            angle = rng.uniform(0, 360)
            image = noisy(rng, drawn([(-30, 90), (3.3, 60), (31, -120)], angle), 2, dtype)
            if dtype == "float32" and width > 1:
                image[rng.random(SHAPE) < 0.01] = np.nan
            options = f" width={width} sigma={sigma} level={level}"
            run = bench.run(caliper(angle) + options, image, schedule=path)
            assert level in ("auto", run.header["level"])
            reach = 60 * np.exp(1j * np.radians(angle))
            rows = expected(
                image, CENTRE - reach, CENTRE + reach, width, sigma, run.header["level"]
            )
            assert len(rows) == 3 if level == "auto" else len(rows) >= 3
            np.testing.assert_allclose(run.image[:, [0, 4]], rows, 0, 2e-3, err_msg=dtype + path)
            again = bench.run(caliper(angle) + options, image, schedule=path)
            assert again.image.tobytes() == run.image.tobytes()


@pytest.mark.parametrize(("noise", "rms"), [(0, 0.02), (2, 0.025)])
def test_drawn_edges_are_found_at_every_angle(bench, noise, rms):
    rng, errors = seeded(noise), []
    for angle in np.arange(0, 360, 7.5):
        near, far = rng.uniform(-40, -10), rng.uniform(10, 40)
        image = noisy(rng, drawn([(near, 100), (far, -100)], angle), noise)
        table = bench.run(caliper(angle), image).table
        assert list(table) == ["distance", "gap", "x", "y", "contrast"]
        assert np.sign(table["contrast"]).tolist() == [1, -1]
        errors += list(table["distance"] - 60 - [near, far])
        places = CENTRE + (table["distance"] - 60) * np.exp(1j * np.radians(angle))
        np.testing.assert_allclose(table["x"] + 1j * table["y"], places, 0, 1e-9)
        np.testing.assert_allclose(table["gap"], [np.nan, np.diff(table["distance"])[0]])
    assert np.sqrt(np.mean(np.square(errors))) < rms


def test_a_sharp_step_has_about_its_height_as_contrast_and_polarity_chooses_edges(bench):
    image = np.tile(np.repeat([10, 110, 30, 90], 10).astype("uint16"), (30, 1))

    def rows(options):
        table = bench.run(f"caliper {options}", image).table
        return np.c_[table["x"], table["gap"], table["contrast"]].round(3).tolist()

    line, first = "from=2,15 to=38,15", pytest.approx(np.nan, nan_ok=True)
    assert [row[0] for row in rows(line)] == [9.5, 19.5, 29.5]
    assert [row[2] for row in rows(line)] == pytest.approx([100, -80, 60], 0.1)
    assert rows(f"{line} polarity=rising")[1][:2] == [29.5, 20]
    assert [row[:2] for row in rows(f"{line} polarity=falling")] == [[19.5, first]]
    assert [row[0] for row in rows("from=38,15 to=2,15 polarity=falling")] == [29.5, 9.5]
    assert [row[0] for row in rows(f"{line} level=70")] == [9.5, 19.5]
    assert [row[0] for row in rows("from=9.4,15 to=19.4,15")] == [9.5]


@pytest.mark.parametrize("noise", [0.3, 2, 300])
def test_auto_finds_no_edge_in_noise(bench, noise):
    rng = seeded(noise)
    image = noisy(rng, np.full(SHAPE, 2000.0), noise)
    for _ in range(1000 if THOROUGH else 100):
        centre = CENTRE + complex(*rng.uniform(-30, 30, 2))
        line = caliper(rng.choice([0, 90, rng.uniform(0, 360)]), rng.uniform(5, 60), centre)
        chain = f"{line} width={rng.choice([1, 4, 21, 60])} sigma={rng.choice([0.5, 1, 3])}"
        assert len(bench.run(chain, image).image) == 0, chain


@pytest.mark.parametrize(
    ("edges", "tilt", "options", "reach"),
    [
        ([(0.3, 8)], 0, "", 60),  # four times the noise of a pixel
        ([(0.3, 100)], 15, "", 6),
        ([(0.3, 100)], 0, "width=1", 4),
        ([(4 * i + 2, 100 * (-1) ** i) for i in range(-20, 20)], 3, "", 60),
    ],
    ids=["faint", "tilted", "narrow", "grating"],
)
def test_auto_finds_the_obvious_edges(bench, edges, tilt, options, reach):
    image = noisy(seeded(), drawn(edges, 40 + tilt))
    found = bench.run(f"{caliper(40, reach)} {options}", image).table["distance"] - reach
    true = [distance / np.cos(np.radians(tilt)) for distance, _ in edges if abs(distance) < reach]
    np.testing.assert_allclose(found, true, 0, 1 if tilt > 10 else 0.5)


def test_auto_leaves_out_edges_under_a_quarter_of_the_strongest(bench):
    run = bench.run(caliper(), noisy(seeded(), drawn([(-30, 200), (0, 40), (30, -60)])))
    assert run.table["distance"] == pytest.approx([30, 90], abs=0.1)
    assert run.header["level"] == pytest.approx(run.table["contrast"][0] / 4)


def test_auto_finds_the_rims_of_real_coins(bench, frames_folder):
    image = cv2.imread(f"{frames_folder}/coins_gray8.png", 0).astype("uint16")
    run = bench.run("caliper from=10,124 to=380,124", image)
    rims = run.image[abs(run.table["contrast"]) > 60]
    assert np.sign(rims[:, 4]).tolist() == [1, -1] * 6 and len(run.image) <= 13
    is_coin = np.r_[False, np.median(image[114:135, 10:380], 0) > 115, False]
    assert abs(rims[:, :1] - np.flatnonzero(np.diff(is_coin))).min(1).max() < 2.5


def test_missing_pixels_make_no_edges_and_hide_only_those_beside_them(bench):
    image = noisy(seeded(), drawn([(-30, 100), (30, -100)]), dtype="float32")
    image[95:98], image[104, 90], image[:, 118:123] = np.nan, np.inf, np.nan
    assert bench.run(caliper(), image).table["distance"] == pytest.approx([30, 90], abs=0.1)
    image[:, 152] = np.nan
    assert bench.run(caliper(), image).table["distance"] == pytest.approx([30], abs=0.1)


def test_tiny_flat_saturated_and_missing_frames(bench):
    for dtype, path in types_and_paths(bench):
        for image in frames(seeded(dtype), dtype):
            height, width = image.shape
            chain = f"caliper from=-0.5,-0.5 to={width - 0.5},{height - 0.5}"
            distances = bench.run(f"{chain} level=0", image, schedule=path).table["distance"]
            assert (np.diff([0, *distances, np.hypot(width, height)]) >= 0).all()
            if np.isnan(image).all() or (image == image[0, 0]).all():
                assert len(bench.run(chain, image, schedule=path).image) == 0
            elif min(image.shape) > 30:
                assert len(distances) > 0


def test_a_frame_of_one_row_and_the_longest_caliper(bench):
    edges = [(distance, 100 * (-1) ** i) for i, distance in enumerate(np.arange(20.3, 8180, 40))]
    line = noisy(seeded(), drawn(edges, shape=(1, 8192), centre=0))
    for path in paths(bench):
        table = bench.run("caliper from=0,0 to=8191,0", line, schedule=path).table
        np.testing.assert_allclose(table["x"], [distance for distance, _ in edges], 0, 0.3)
    image = np.broadcast_to(line, (8192, 8192))
    table = bench.run("caliper from=0,0 to=8191,8191 width=1", image).table
    np.testing.assert_allclose(table["y"], [distance for distance, _ in edges], 0, 0.4)


def test_positions_and_width_are_those_of_the_original_frame(bench):
    image = noisy(seeded(), drawn([(-20.2, 1000), (25.1, -1000)], 20, blur=3))
    whole = bench.run(caliper(20), image).image
    for x, y in (30, 41), (43, 50):
        run = bench.run(f"crop x={x} y={y} | {caliper(20)} pixel=2.5um", image)
        assert run.header["unit"] == "um"
        np.testing.assert_allclose(run.image / [2.5, 2.5, 2.5, 2.5, 1], whole, 0, 1e-3)
    binned = f"crop x=31 y=20 | bin factor=3 | {caliper(20)}"
    np.testing.assert_allclose(bench.run(binned, image).image[:, :4], whole[:, :4], 0, 0.2)
    image[:] = 0
    image[120:, 100:] = 1000  # it begins 20 pixels beside the caliper
    for width, rows in (30, 0), (60, 1):
        chain = f"crop x=31 y=20 | bin factor=3 | {caliper()} width={width}"
        assert len(bench.run(chain, image).image) == rows


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        ("caliper from=5,5 to=5,5", "to=5,5<<.*length of 0 pixels.*opposite sides"),
        ("caliper from=5 to=9,5", "from=5<<.*two numbers"),
        ("caliper from=1,5 to=9,5,3", "to=9,5,3<<.*two numbers"),
        ("caliper from=1,5", "needs to="),
        (
            "caliper from=1,5 to=40,5",
            "to=40,5 is outside the frame.*x from 0 to 39 and y from 0 to 29",
        ),
        ("caliper from=-1,5 to=9,5", "from=-1,5 is outside the frame"),
        (
            "crop x=10 y=4 | caliper from=1,5 to=20,5",
            "x from 10 to 39 and y from 4.*before any crop",
        ),
        ("caliper from=1,5 to=9,5 polarity=up", "rising"),
    ],
)
def test_a_wrong_caliper_is_refused_with_the_cause(bench, chain, cause):
    with pytest.raises(Refused, match=cause):
        bench.run(chain, np.zeros((30, 40), "uint16"))


def test_a_wide_caliper_reads_a_round_part_too_small_by_the_documented_amount(bench):
    rows, columns = np.ogrid[: SHAPE[0], : SHAPE[1]]
    disc = 50 + 1000 * special.ndtr((45 - abs(columns + 1j * rows - CENTRE)) / 0.8)
    for width in 1, 11, 21:
        gap = bench.run(f"{caliper()} width={width}", disc.astype("uint16")).table["gap"][1]
        assert gap == pytest.approx(90 - width**2 / (6 * 90), abs=0.1)
