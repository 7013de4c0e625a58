"""Fused equals unfused: every schedule gives the bits of the direct one, borders included."""

from itertools import product

import numpy as np
import oracle
import pytest
import tifffile
from cases import (
    BORDERS,
    FUSING,
    IN_COLOUR,
    OTHERS,
    STENCILS,
    THOROUGH,
    TYPES,
    frame,
    schedules,
    seeded,
    shapes,
)
from kernel_bench import Refused
from measuring import gaussian_spot


def random_chain(rng, colour):
    stages = []
    for _ in range(rng.integers(2, 5)):
        choices = [*STENCILS, *OTHERS, "unsharp amount=1.5", "canny high=90 low=40"]
        stage = str(rng.choice([s for s in choices if not s.startswith(("crop", "bin factor=16"))]))
        if colour and not stage.startswith(IN_COLOUR):
            stages.append("gray")
        colour &= stage.startswith(IN_COLOUR) and stage != "gray"
        stages.append(f"{stage} border={rng.choice(BORDERS)}" if stage in STENCILS else stage)
    return " | ".join(stages)


def outcome(bench, chain, image, **request):
    try:
        return bench.run(chain, image, **request).image
    except Refused as refusal:
        assert ">>bin<<" in str(refusal)
        return np.zeros(0)


@pytest.mark.parametrize("seed", range(150) if THOROUGH else [1, 6, 8, 9, 31])
def test_random_chain_is_the_same_by_every_schedule(bench, seed):
    rng = seeded(seed)
    channels, dtype = (3,) * (seed % 4 == 3), TYPES[seed % len(TYPES)]
    chain, variant = random_chain(rng, bool(channels)), int(rng.integers(1000))
    for shape in shapes(rng):
        image = frame(rng, shape + channels, dtype)
        if dtype == "float32":
            image.flat[rng.integers(image.size, size=2)] = np.nan, np.inf
        expected = outcome(bench, chain, image, schedule="direct")
        for schedule in schedules(bench):
            result = outcome(bench, chain, image, schedule=schedule, variant=variant)
            np.testing.assert_array_equal(result, expected, f"{chain}, {schedule}, {shape}")


@pytest.mark.parametrize("schedule", ["direct", *FUSING])
@pytest.mark.parametrize(("dtype", "channels"), [("uint8", ()), ("uint16", ()), ("uint8", (3,))])
def test_main_chain_equals_opencv_from_one_pixel_up(bench, schedule, dtype, channels):
    if schedule not in ["direct", *schedules(bench)]:
        pytest.skip("not a schedule for this device")
    chain, rng = "gray | median | sobel norm=l1", seeded(schedule, dtype)
    for shape in [*product(range(1, 7), range(1, 14)), *shapes(rng), *shapes(rng)]:
        image = frame(rng, shape + channels, dtype)
        run = bench.run(chain, image, schedule=schedule)
        np.testing.assert_array_equal(run.image, oracle.apply(chain, image), str(shape))
    assert schedule in run.facts["plan"]
    assert schedule == "direct" or ";" not in run.facts["plan"]


def test_morphology_among_other_stages_is_the_same_by_every_schedule(bench):
    chain, rng = "median | close | erode size=5", seeded()
    for shape in shapes(rng):
        image = frame(rng, shape, "uint16")
        for schedule in ["direct", *schedules(bench)] if THOROUGH else schedules(bench)[1:]:
            result = bench.run(chain, image, schedule=schedule).image
            np.testing.assert_array_equal(result, oracle.apply(chain, image), schedule)


def test_a_users_stage_fuses_with_its_neighbours(bench):
    plan = bench.run("unsharp | sobel", np.zeros((9, 9), np.uint16)).facts["plan"]
    assert (";" not in plan) == bench.fuses


@pytest.mark.parametrize("schedule", ["tiled", "local"])
@pytest.mark.parametrize(
    "chain", ["gray | median | sobel norm=l1", "gray | bin | gaussian sigma=0.5", "gray | tophat"]
)
def test_gpu_schedule_has_no_race_or_stray_access(checked_bench, schedule, chain):
    for shape in (2, 2, 3), (21, 30, 3), (38, 136, 3):
        image = frame(seeded(chain), shape, "uint8")
        run = checked_bench.run(chain, image, schedule=schedule)
        np.testing.assert_array_equal(run.image, oracle.apply(chain, image))


@pytest.mark.parametrize(
    "chain", ["profile axis=x", "profile axis=y", "windows list=1,1,200,200,0,1,1,1 above=2.5"]
)
def test_measuring_on_a_gpu_has_no_race_or_stray_access(bench, checked_bench, chain):
    for shape in (2, 3), (38, 136):
        image = frame(seeded(chain), shape, "uint16")
        table = checked_bench.run(chain, image, schedule="tiled").image
        np.testing.assert_allclose(table, bench.run(chain, image).image, 1e-12)


# Above -O1, oclgrind's compiler leaves an intrinsic in beam that its interpreter does not know.
@pytest.mark.parametrize("checked_bench", [["--build-options", "-O1"]], indirect=True)
@pytest.mark.parametrize(
    ("chain", "xs"), [("beam", [70.3]), ("caliper from=40,35 to=100,35 width=5", [65.2, 75.4])]
)
def test_measuring_a_spot_has_no_race_or_stray_access(checked_bench, chain, xs):
    light = gaussian_spot((67, 131), 70.3, 35, 5) + seeded().normal(100, 2, (67, 131))
    table = checked_bench.run(chain, light.astype("uint16"), schedule="tiled").table
    np.testing.assert_allclose(table["x"], xs, 0, 0.2)


@pytest.mark.parametrize(
    "chain", ["spots level=0 min_area=2 limit=150", "edge_points high=9 low=9 limit=150"]
)
def test_compaction_on_a_gpu_has_no_race_or_stray_access(bench, checked_bench, chain):
    """The union-find has races by design, so here no pixels need uniting."""
    image = np.zeros((50, 70), "uint16")
    image[::2] = seeded().integers(0, 2, (25, 70)) * seeded(1).integers(1, 999, (25, 70))
    image[:, ::32] = 0
    run = checked_bench.run(chain, image, schedule="tiled")
    np.testing.assert_allclose(run.image, bench.run(chain, image).image, 1e-5, 1e-3)
    assert run.header["truncated"] > 150


def test_moving_pixels_on_a_gpu_has_no_race_or_stray_access(checked_bench):
    turns = "rotate degrees=90 | flip"
    for shape in (2, 3), (21, 30), (36, 136):
        rng = seeded(shape)
        image, bad = frame(rng, (*shape, 3), "uint8"), rng.integers(0, 2, shape, "uint8")
        positions = rng.uniform(-3, 140, (2, 9, 33)).astype("float32")
        tifffile.imwrite(checked_bench.state / "bad.tif", bad)
        tifffile.imwrite(checked_bench.state / "map.tif", positions)
        run = checked_bench.run(f"{turns} | mask map=bad | remap map=map", image)
        turned = oracle.apply(turns, oracle.mask(image, map=bad))
        oracle.check("remap", turned, run.image, map=positions)
