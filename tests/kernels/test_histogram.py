"""The stage histogram, against numpy."""

import cv2
import numpy as np
import pytest
from cases import THOROUGH, TYPES, frame, seeded
from kernel_bench import Refused
from measuring import frames, some_paths


def check(bench, image, bins=256, low="auto", high="auto", limits=None, path=""):
    finite = image[np.isfinite(image)]
    if limits is None and finite.size + (low != "auto"):
        limits = [
            float(f(finite)) if v == "auto" else v for v, f in ((low, np.min), (high, np.max))
        ]
    counts, edges = np.histogram(finite, bins, limits)
    chain = f"histogram bins={bins} low={low} high={high}"
    table = bench.run(chain, image, schedule=path).table
    assert list(table) == ["low", "high", "count"]
    for name, column in zip(table, (edges[:-1], edges[1:], counts), strict=True):
        np.testing.assert_array_equal(table[name], column, f"{name} {chain} {image.shape} {path}")


@pytest.mark.parametrize("dtype", TYPES if THOROUGH else ["uint16", "float32"])
def test_histogram_equals_numpy(bench, dtype):
    for path in some_paths(bench, dtype):
        for image in frames(seeded(dtype), dtype):
            check(bench, image, path=path)
            check(bench, image, 1, 7, 7, path=path)
            check(bench, image, 1000, -20.3, 63, path=path)
            check(bench, image, 7, -1e30, 1e30, path=path)


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_pixel_on_an_edge_is_in_the_bin_that_numpy_gives_it(bench, dtype):
    """Edges such as 15 * (29 / 15) miss a whole number by the last bit of a double."""
    rng = seeded(dtype)
    for path in some_paths(bench, dtype):
        for _ in range(60):
            low, span, parts, times = map(int, rng.integers(1, [9, 30, 30, 30]))
            image = np.arange(low, low + span * times + 1)[None] / (10 if dtype == "float32" else 1)
            check(bench, image.astype(dtype), parts * times, path=path)
            check(bench, image.astype(dtype), parts * times, 0.1 * low, 0.7 * span + 1, path=path)


@pytest.mark.parametrize("dtype", ["uint16", "uint32"] if THOROUGH else ["uint16"])
def test_the_most_bins_at_the_top_of_the_range(bench, dtype):
    image = np.iinfo(dtype).max - seeded().integers(0, 65536, (500, 600), dtype)
    check(bench, image, 65536)


def test_one_limit_may_be_automatic_and_never_passes_the_other(bench):
    image = np.array([[3, 4, 9, np.inf, -np.inf, np.nan]], "float32")
    check(bench, image, 4, low=0)
    check(bench, image, 4, high=5)
    check(bench, image, 4, low=20, limits=(20, 20))
    check(bench, image, 4, high=1, limits=(1, 1))


def test_the_largest_frame_fits_in_one_bin(bench):
    assert bench.run("histogram bins=1", np.zeros((8192, 8192), "uint16")).table["count"] == 8192**2


@pytest.mark.parametrize("name", ["laser_hotpixels16.pgm", "shack_hartmann_float32.tif"])
def test_real_frames(bench, frames_folder, name):
    check(bench, cv2.imread(str(frames_folder / name), cv2.IMREAD_UNCHANGED), 100)


def test_the_gpu_path_has_no_race_or_stray_access(checked_bench):
    check(checked_bench, frame(seeded(), (70, 132), "float32"), 100, path="tiled")


def test_a_crop_before_it_is_fused(bench):
    image = frame(seeded(), (200, 300), "uint16")
    run = bench.run("crop x=33 y=20 width=101 height=90 | histogram low=0 high=64", image)
    assert (";" not in run.facts["plan"]) == bench.fuses
    np.testing.assert_array_equal(
        run.table["count"], np.histogram(image[20:110, 33:134], 256, (0, 64))[0]
    )


@pytest.mark.parametrize(
    ("options", "cause"), [("low=5 high=1", "high=1 is under low=5"), ("bins=65537", "65536")]
)
def test_wrong_options_are_refused_with_the_cause(bench, options, cause):
    with pytest.raises(Refused, match=cause):
        bench.run(f"histogram {options}", np.zeros((2, 2), "uint8"))


def test_bins_that_are_narrower_than_the_steps_between_floats(bench):
    image = np.float32(1e7) + np.arange(9, dtype="float32")[None]
    table = bench.run("histogram bins=100", image).table
    edges = np.linspace(1e7, 1e7 + 8, 101).astype("float32")
    np.testing.assert_array_equal(table["count"], np.histogram(image, edges)[0])
