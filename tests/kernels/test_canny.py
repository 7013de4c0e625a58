from itertools import product

import cv2
import numpy as np
import oracle
import pytest
from cases import TYPES, frame, seeded, shapes, share
from kernel_bench import KernelBench

# On a CPU, "tiled" and "local" also bring the GPU's way of hysteresis and of counting.
# With "local", hysteresis begins in the kernel that finds the maxima.
WAYS = ["default", "tiled", "local"]


def scene(rng, shape, dtype):
    """Blobs, so that edges are long."""
    smooth = cv2.GaussianBlur(rng.normal(0, 700, shape), (0, 0), 2) + 128
    return oracle.saturate(np.rint(smooth * (1 if dtype == "uint8" else 100)), dtype)


def cases(*always):
    return [*always, *share([c for c in product(TYPES, ["l1", "l2"], WAYS) if c not in always], 12)]


@pytest.mark.parametrize(
    ("dtype", "norm", "way"),
    cases(("uint8", "l1", "default"), ("uint8", "l2", "tiled"), ("uint16", "l1", "default")),
)
def test_fixed_thresholds(bench, dtype, norm, way):
    rng, gain = seeded(dtype, norm), 1 if dtype == "uint8" else 100
    stage = f"canny high={250.7 * gain} low={90.2 * gain} norm={norm}"
    for shape in shapes(rng):
        images = [scene(rng, shape, dtype), frame(rng, shape, dtype)]
        for image in images[: 1 if np.dtype(dtype).itemsize == 4 else 2]:
            result = bench.run(stage, image, schedule=way).image
            np.testing.assert_array_equal(result, oracle.apply(stage, image))


@pytest.mark.parametrize(
    ("dtype", "norm", "way"),
    cases(("uint8", "l1", "default"), ("uint16", "l2", "tiled"), ("float32", "l1", "default")),
)
def test_percentiles_are_found_and_the_result_is_exact_for_them(bench, dtype, norm, way):
    for options, shares in ("", None), ("high=90% low=50%", [50, 90]):
        image = scene(seeded(dtype, options), (200, 301), dtype)
        run = bench.run(f"canny {options} norm={norm}", image, schedule=way)
        x, y = oracle.gradients(image, "replicate")
        magnitude = np.abs(x) + np.abs(y) if norm == "l1" else np.hypot(x, y)
        wanted = np.percentile(magnitude, shares or [98, 98]) * ([1, 1] if shares else [0.4, 1])
        low, high = run.header["thresholds"]
        np.testing.assert_allclose([low, high], wanted, rtol=0.02)
        np.testing.assert_array_equal(run.image, oracle.canny(image, high, low, norm))
        assert run.image.any()


def test_the_oracles_rule_for_wide_types_is_opencvs():
    image = scene(seeded(), (90, 90), "uint8")
    for norm in "l1", "l2":
        np.testing.assert_array_equal(
            oracle.canny_by_rule(image, 90, 250, norm), oracle.canny(image, 250, 90, norm)
        )


@pytest.mark.parametrize("way", WAYS)
def test_a_strong_centre_lights_a_long_spiral(bench, way):
    turns = np.linspace(0, 80 * np.pi, 40000)
    path = 410 + (turns * 1.6 + 4) * [np.cos(turns), np.sin(turns)]
    image = cv2.polylines(np.zeros((830, 830), np.uint8), [path.T.astype(np.int32)], False, 30, 4)
    stage = "canny high=400 low=50"
    assert not bench.run(stage, image, schedule=way).image.any()
    distance = np.hypot(*np.mgrid[-410:420, -410:420])
    image = (image * np.clip(5 - distance / 8, 1, None)).astype(np.uint8)
    result = bench.run(stage, image, schedule=way).image
    np.testing.assert_array_equal(result, oracle.apply(stage, image))
    assert np.count_nonzero(result) > 50000


@pytest.mark.parametrize("way", WAYS)
def test_a_few_strong_pixels_light_a_tangle_across_many_tiles(bench, way):
    image = seeded().integers(0, 256, (300, 500), np.uint8)
    stage = "canny high=1100 low=0"
    result = bench.run(stage, image, schedule=way).image
    np.testing.assert_array_equal(result, oracle.apply(stage, image))
    strong, every = (oracle.canny(image, level, level, "l1") for level in (1100, 0))
    assert 20 * strong.sum() < result.sum() < every.sum()


@pytest.mark.parametrize("way", WAYS[1:])
def test_edges_join_where_the_frame_ends_with_a_tile(bench, way):
    for shape in (47, 63), (49, 65), (96, 128), (97, 132), (97, 1), (1, 129):
        image, stage = seeded(shape).integers(0, 256, shape, np.uint8), "canny high=900 low=0"
        run = bench.run(stage, image, schedule=way)
        np.testing.assert_array_equal(run.image, oracle.apply(stage, image), str(shape))
    assert ("(maxima) + canny (start)" in run.facts["plan"]) == (way == "local")


@pytest.mark.parametrize("way", WAYS[1:])
def test_hysteresis_on_a_gpu_has_no_race_or_stray_access(checked_bench, way):
    """The union-find has races by design, so here too few pixels are weak to touch each other."""
    stage = "canny high=704 low=700"
    for shape in (50, 68), (49, 67):
        image = seeded(shape).integers(0, 256, shape, np.uint8)
        result = checked_bench.run(stage, image, schedule=way).image
        np.testing.assert_array_equal(result, oracle.apply(stage, image))
        strong, every = (oracle.canny(image, level, level, "l1") for level in (704, 700))
        assert strong.sum() < result.sum() < every.sum()


def test_pairs_of_pixels_give_the_edges_of_single_pixels(bench):
    """The local schedule works on two 8-bit pixels at once, in each of these steps."""
    rng = seeded()
    for low, high in (0, 0), (20, 50), (300, 1e9), (200, 400):
        chain = f"gaussian sigma=0.6 | canny low={low} high={high}"
        for shape in (1, 1), (2, 3), (37, 132), (70, 263):
            for image in scene(rng, shape, "uint8"), frame(rng, shape, "uint8"):
                result = bench.run(chain, image, schedule="local").image
                np.testing.assert_array_equal(result, oracle.apply(chain, image))


def test_the_maxima_are_the_same_in_the_other_shapes_that_the_tuner_may_choose(bench):
    image, chain = scene(seeded(), (70, 132), "uint8"), "gaussian sigma=0.6 | canny low=20 high=50"
    for variant in 1, 5:
        run = bench.run(chain, image, schedule="local", variant=variant)
        np.testing.assert_array_equal(run.image, oracle.apply(chain, image))
        assert "(maxima): local" in run.facts["plan"]


def test_a_users_stage_before_canny_may_use_the_names_of_its_functions(tmp_path):
    (tmp_path / "mine.cl").write_text(
        "#pragma rimlight radius 0\n"
        "float unite(float a) { return a; }\nSTAGE { return unite(AT(0, 0)); }\n"
    )
    image, stage = scene(seeded(), (50, 70), "uint8"), "canny low=20 high=50"
    with KernelBench(stages=tmp_path) as bench:
        result = bench.run(f"mine | {stage}", image, schedule="local").image
    np.testing.assert_array_equal(result, oracle.apply(stage, image))


def test_a_flat_frame_has_no_edges(bench):
    run = bench.run("canny", np.full((20, 30), 9, np.uint8))
    assert not run.image.any() and run.header["thresholds"] == [0, 0]


def checkerboard(dark, light, dtype):
    y, x = np.indices((480, 640)) // 40
    return np.where((x + y) % 2, light, dark).astype(dtype)


def test_a_calibration_target_has_its_edges(bench):
    image = checkerboard(0, 255, "uint8")
    run = bench.run("gray | gaussian sigma=1.5 | canny", image)
    low, high = run.header["thresholds"]
    expected = oracle.apply(f"gaussian sigma=1.5 | canny high={high} low={low}", image)
    np.testing.assert_array_equal(run.image, expected)
    assert np.count_nonzero(run.image) == pytest.approx(13580, rel=0.02)


@pytest.mark.parametrize(
    ("dtype", "norm", "way"),
    cases(("uint8", "l1", "default"), ("uint16", "l2", "tiled"), ("float32", "l1", "default")),
)
def test_a_percentile_includes_the_gradients_that_it_lands_on(bench, dtype, norm, way):
    """All edges of these stripes have one gradient, and they are a fifth of the pixels."""
    top = 1e18 if dtype == "float32" else np.iinfo(dtype).max
    contrasts = np.geomspace(1e-18 if dtype == "float32" else 1, top, 150).astype(dtype)
    for contrast in np.unique(contrasts):
        image = np.tile((np.arange(60) // 10 % 2).astype(dtype) * contrast, (8, 1))
        run = bench.run(f"canny norm={norm}", image, schedule=way)
        assert np.count_nonzero(run.image) == 5 * 8, contrast
        assert 0.98 * 4 * float(contrast) <= run.header["thresholds"][1] < 4 * float(contrast)
