"""The stage edge_points, against drawn edges and against the same method in scipy."""

import cv2
import numpy as np
import pytest
from cases import THOROUGH, TYPES, seeded, shapes
from measuring import frames, paths
from scipy.spatial import KDTree
from scipy.special import ndtr
from table_oracle import edge_points, gradients

SAMPLE = [("uint16", 0), ("uint16", -1), ("float32", -1), ("int32", -1)]
BLUR = 0.8


def drawn(distance, dtype="float32"):
    """A blurred step of contrast 100, which is light where the distance is positive."""
    image = 50 + 100 * ndtr(distance / BLUR)
    return (image if dtype == "float32" else np.rint(image)).astype(dtype)


def disc(x, y, radius, shape=(160, 200)):
    rows, columns = np.indices(shape)
    return drawn(radius - np.hypot(columns - x, rows - y))


def check(run, image, sigma=1):
    """Floats may decide a near tie otherwise than doubles, so one point in 500 may differ."""
    ours = run.image
    expected = np.transpose([*edge_points(image, *run.header["thresholds"], sigma).values()])
    assert abs(len(ours) - len(expected)) <= len(expected) / 500
    if len(expected):
        distances, nearest = KDTree(expected[:, :2]).query(ours[:, :2])
        close = distances < 0.002
        assert close.mean() >= 0.998 and (np.diff(nearest[close]) > 0).all()
        allowed = 1e-6 * np.nanmax(np.abs(image.astype(float)))
        np.testing.assert_allclose(ours[close, 2:], expected[nearest[close], 2:], 0, allowed)


@pytest.mark.parametrize(
    ("dtype", "path"), [(t, p) for t in TYPES for p in (0, -1)] if THOROUGH else SAMPLE
)
def test_edge_points_equals_the_method_in_scipy(bench, dtype, path):
    rng, way = seeded(dtype), paths(bench)[path]
    for shape in shapes(rng):
        image = rng.uniform(0, 255 if dtype == "uint8" else 30000, shape).astype(dtype)
        check(bench.run("edge_points high=90%", image, schedule=way), image)
    for image in frames(rng, dtype):
        run = bench.run("edge_points", image, schedule=way)
        assert np.isfinite(run.image).all() and run.image.dtype == "float32"
        if np.isnan(image).all() or image.min() == image.max():
            assert run.image.shape == (0, 4) and run.header["thresholds"] == [0, 0]


@pytest.mark.parametrize(("noise", "allowed"), [(0, 0.016), (2, 0.03)])
def test_straight_edges_at_every_angle_are_found_to_a_fraction_of_a_pixel(bench, noise, allowed):
    rng, errors = seeded(noise), []
    rows, columns = np.indices((120, 120))
    for angle in np.radians(np.arange(1, 360, 7)):
        cosine, sine, shift = np.cos(angle), np.sin(angle), rng.random()
        image = drawn((columns - 60) * cosine + (rows - 60) * sine - shift)
        image += rng.normal(0, noise, image.shape)
        x, y, gx, gy = bench.run("edge_points high=15", image).image.T
        inner = (abs(x - 59.5) < 54) & (abs(y - 59.5) < 54)
        assert 107 <= inner.sum() <= 220
        errors += list(((x - 60) * cosine + (y - 60) * sine - shift)[inner])
        assert ((gx * cosine + gy * sine) / np.hypot(gx, gy))[inner].min() > 0.99
    assert np.sqrt(np.mean(np.square(errors))) < allowed


def test_a_circle_shrinks_by_the_blurs_variance_over_twice_its_radius(bench):
    table = bench.run("edge_points sigma=2 high=5", disc(90.3, 70.8, 15)).table
    radii = np.hypot(table["x"] - 90.3, table["y"] - 70.8)
    assert radii.mean() == pytest.approx(15 - 2**2 / (2 * 15), abs=0.02)


def test_the_thresholds_are_percentiles_of_the_gradients_length(bench):
    image = seeded().integers(0, 4096, (200, 301), "uint16")
    lengths = np.hypot(*gradients(image, 1))
    for path in paths(bench):
        for options, ranks, factors in ("", 98, [0.4, 1]), ("high=90% low=50%", [50, 90], 1):
            run = bench.run(f"edge_points {options}", image, schedule=path)
            wanted = np.percentile(lengths, ranks) * np.array(factors)
            np.testing.assert_allclose(run.header["thresholds"], wanted, 0.02)


def test_a_weak_edge_is_kept_only_where_it_joins_a_strong_one(bench):
    rows = np.indices((60, 900))[0]
    image = drawn(4.5 - abs(rows - 15)) / 5 + drawn(rows - 40.2) * np.linspace(0.2, 1, 900)
    run = bench.run("edge_points high=20 low=3", image.astype("float32"))
    assert run.header["thresholds"] == [3, 20]
    assert ("(columns) + edge_points (rows)" in run.facts["plan"]) == bench.fuses
    np.testing.assert_array_equal(run.table["x"], np.arange(900))
    np.testing.assert_allclose(run.table["y"], 40.2, atol=0.03)


def test_the_border_of_missing_pixels_is_not_an_edge(bench):
    image = disc(90.3, 70.8, 40)
    whole = bench.run("edge_points high=15", image).image
    image[:, 100:] = np.nan
    masked = bench.run("edge_points high=15", image).image
    np.testing.assert_array_equal(masked[masked[:, 0] < 93.5], whole[whole[:, 0] < 93.5])
    assert masked[:, 0].max() < 96


def test_noise_gives_the_first_rows_and_their_number_on_every_run(bench):
    image = seeded().integers(0, 65536, (2000, 2000), "uint16")
    for path in paths(bench):
        every = bench.run("edge_points high=0% limit=2000000", image, schedule=path)
        first = bench.run("edge_points high=0%", image, schedule=path)
        assert first.header["truncated"] == len(every.image) > 10**6
        assert first.image.tobytes() == every.image[:65536].tobytes()


def test_the_far_corner_of_the_largest_frame_is_as_accurate(bench):
    small = disc(90.3, 70.8, 40).astype("uint16")
    large = np.pad(small, ((8192 - 160, 0), (8192 - 200, 0)), "edge")
    near, far = (bench.run("edge_points high=15", image).image for image in (small, large))
    np.testing.assert_allclose(far - [8192 - 200, 8192 - 160, 0, 0], near, atol=0.0005)


def test_cropping_and_binning_leave_the_points_on_the_edge(bench):
    rng = seeded()
    (x, y), (left, top) = rng.uniform(75, 85, 2), rng.integers(1, 20, 2)
    image = disc(x, y, 40)
    whole = bench.run("edge_points high=15", image).image
    run = bench.run(f"crop x={left} y={top} | edge_points high=15 pixel=2.5um", image)
    np.testing.assert_allclose(run.image, whole * [2.5, 2.5, 1, 1], atol=1e-4)
    assert run.header["unit"] == "um"
    binned = bench.run(f"crop x={left} y={top} | bin | edge_points high=15", image).table
    np.testing.assert_allclose(np.hypot(binned["x"] - x, binned["y"] - y), 40, atol=0.2)
    assert np.hypot(binned["gx"], binned["gy"]).mean() == pytest.approx(30, abs=3)


def test_a_quarter_turn_moves_neither_the_points_nor_their_gradients(bench):
    image = disc(90.3, 70.8, 40)
    whole = bench.run("edge_points high=15", image).image
    turned = bench.run("rotate degrees=90 | edge_points high=15", image).image
    assert len(turned) == len(whole) and KDTree(whole).query(turned)[0].max() < 1e-3


def test_a_real_frame(bench, frames_folder):
    image = cv2.imread(str(frames_folder / "coins_gray8.png"), cv2.IMREAD_UNCHANGED)
    run = bench.run("edge_points", image.astype("uint16"))
    check(run, image)
    assert len(run.image) > 2000
