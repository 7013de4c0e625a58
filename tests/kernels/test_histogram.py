"""The stage histogram, against numpy."""

import numpy as np
import pytest
from cases import frame, seeded
from kernel_bench import Refused
from measuring import frames, paths, types_and_paths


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


def test_histogram_equals_numpy(bench):
    for dtype, path in types_and_paths(bench):
        for image in frames(seeded(dtype), dtype):
            check(bench, image, path=path)
            check(bench, image, 1, 7, 7, path=path)
            check(bench, image, 1000, -20.3, 63, path=path)
            check(bench, image, 7, -1e30, 1e30, path=path)


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_pixel_on_an_edge_is_in_the_bin_that_numpy_gives_it(bench, dtype):
    """Edges such as 15 * (29 / 15) miss a whole number by the last bit of a double."""
    rng = seeded(dtype)
    for path in paths(bench):
        for _ in range(60):
            low, span, parts, times = map(int, rng.integers(1, [9, 30, 30, 30]))
            image = np.arange(low, low + span * times + 1)[None] / (10 if dtype == "float32" else 1)
            check(bench, image.astype(dtype), parts * times, path=path)
            check(bench, image.astype(dtype), parts * times, 0.1 * low, 0.7 * span + 1, path=path)


@pytest.mark.parametrize("dtype", ["uint16", "uint32"])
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
    count = bench.run("histogram bins=1", np.zeros((8192, 8192), "uint16")).table["count"]
    assert count == 8192**2


def test_a_crop_before_it_is_fused(bench):
    image = frame(seeded(), (200, 300), "uint16")
    run = bench.run("crop x=33 y=20 width=101 height=90 | histogram", image)
    assert run.facts["plan"].count(";") == 1
    np.testing.assert_array_equal(run.table["count"], np.histogram(image[20:110, 33:134], 256)[0])


@pytest.mark.parametrize(
    ("options", "cause"), [("low=5 high=1", "high=1 is under low=5"), ("bins=65537", "65536")]
)
def test_wrong_options_are_refused_with_the_cause(bench, options, cause):
    with pytest.raises(Refused, match=cause):
        bench.run(f"histogram {options}", np.zeros((2, 2), "uint8"))
