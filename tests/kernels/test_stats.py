"""The stage stats, against numpy."""

import numpy as np
import pytest
from cases import THOROUGH, TYPES, frame, seeded
from kernel_bench import Refused
from measuring import assert_table, frames, gaussian_spot, paths
from table_oracle import stats


@pytest.mark.parametrize("dtype", TYPES)
def test_stats_equals_numpy(bench, dtype):
    every = THOROUGH or dtype in ("uint16", "float32")
    for path in paths(bench)[0 if every else -1 :]:
        for image in frames(seeded(dtype), dtype):
            for above in 20.3, -1e10, 1e10, *[0] * every:
                run = bench.run(f"stats above={above}", image, schedule=path)
                assert_table(run.table, stats(image, above), image, f"{path} {above}")
                assert run.header["level"] == above


@pytest.mark.parametrize(("dtype", "base"), [("uint32", 4e9), ("uint16", 6e4), ("float32", 1e3)])
def test_a_narrow_spot_on_a_high_background_far_from_the_origin_is_exact(bench, dtype, base):
    image = (base + gaussian_spot((1600, 1600), 1400.3, 1500.7, 2, 50)).astype(dtype)
    for path in paths(bench)[0 if THOROUGH or dtype != "uint32" else -1 :]:
        run = bench.run(f"stats above={base + 0.5}", image, schedule=path)
        assert_table(run.table, stats(image, base + 0.5), image, path)


def test_the_sums_of_the_largest_frame_do_not_overflow(bench):
    image = np.full((8192, 8192), 2**32 - 1, "uint32")
    image[0, 0] -= 1
    count, middle, width = image.size, 4095.5, np.arange(8192).std()
    values = [count, count * (2**32 - 1) - 1, 2**32 - 1, (count - 1) ** 0.5 / count, 2**32 - 2]
    values += [2**32 - 1, 1, 0, count - 1, middle, middle, width, width]
    table = bench.run("stats", image).table
    assert_table(table, dict(zip(table, values, strict=True)), image)


def test_an_infinite_pixel_is_saturated_and_makes_the_sum_infinite(bench):
    table = bench.run("stats", np.array([[1, np.inf, 3]], "float32")).table
    assert [table[name] for name in ("sum", "max", "max_x", "saturated")] == [np.inf, np.inf, 1, 1]


def test_saturation_follows_the_cameras_bit_depth(bench):
    image = np.array([[4095, 4094, 4095, 0]], "uint16")
    assert bench.run("stats", image, {"format": "Mono12"}).table["saturated"] == 2


def test_positions_are_those_of_the_original_frame_in_the_given_unit(bench):
    image = gaussian_spot((200, 300), 171.3, 90.6, 6).astype("uint16")
    whole = bench.run("stats", image).table
    for path in paths(bench):
        for x, y in (100, 20), (121, 33):
            chain = f"crop x={x} y={y} width=120 height=120 | stats pixel=2.5µm"
            run = bench.run(chain, image, schedule=path)
            assert run.header["unit"] == "µm" and "origin" not in run.header
            assert (";" not in run.facts["plan"]) == bench.fuses, "the crop is fused"
            for name in "x", "y", "sigma_x", "sigma_y", "max_x", "max_y":
                assert run.table[name] == pytest.approx(2.5 * whole[name], 1e-12)
    binned = bench.run("crop x=101 y=20 | bin factor=3 mode=sum | stats", image).table
    for name in "x", "y", "sigma_x", "sum":
        assert binned[name] == pytest.approx(whole[name], abs=0.07)


def test_fused_equals_unfused_and_every_run_gives_the_same_bits(bench):
    image = frame(seeded(), (300, 400), "uint16").byteswap().view(">u2")
    chain = "mask fill=nan | convert type=float32 scale=0.1 | stats"
    tables = [bench.run(chain, image, schedule=name).image for name in ("direct", "", "")]
    assert tables[0].tobytes() == tables[1].tobytes() == tables[2].tobytes()
    assert tables[0][0, 0] == (image != 65535).sum()


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        ("stats | median", ">>median<<.*no stage can follow stats, because it gives a table"),
        ("stats pixel=3.45", "a number and a unit"),
        ("stats pixel=um", "not a number"),
        ("stats above=high", "a level is a number, a percentile"),
    ],
)
def test_a_wrong_chain_is_refused_with_the_cause(bench, chain, cause):
    with pytest.raises(Refused, match=cause):
        bench.run(chain, np.zeros((2, 2), "uint8"))
