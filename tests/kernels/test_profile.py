"""The stage profile, against numpy."""

import numpy as np
import pytest
import tifffile
from cases import frame, seeded
from measuring import assert_table, frames, paths, types_and_paths


def profile(image, axis="x", mode="mean", first=0, spacing=1):
    other = "xy".index(axis)
    value = np.nansum(image, other, float)
    if mode == "mean":
        with np.errstate(invalid="ignore"):
            value /= (~np.isnan(image)).sum(other)
    return {"position": first + spacing * np.arange(value.size), "value": value}


def check(bench, image, path=""):
    for axis, mode in ("x", "mean"), ("x", "sum"), ("y", "mean"), ("y", "sum"):
        run = bench.run(f"profile axis={axis} mode={mode}", image, schedule=path)
        assert_table(run.table, profile(image, axis, mode), image, f"{path} {axis} {mode}")


def test_profile_equals_numpy(bench):
    for dtype, path in types_and_paths(bench):
        long_lines = [frame(seeded(), shape, dtype) for shape in ((3, 9000), (9000, 4))]
        for image in *frames(seeded(dtype), dtype), *long_lines:
            check(bench, image, path)


@pytest.mark.parametrize("shape", [(8192, 8192), (32768, 4), (4, 32768)])
def test_the_sums_of_the_longest_lines_do_not_overflow(bench, shape):
    image = np.full(shape, 65535, "uint16")
    for axis, length in zip("xy", shape, strict=True):
        values = bench.run(f"profile axis={axis} mode=sum", image).table["value"]
        assert values.tolist() == [65535 * length] * (image.size // length)


def test_large_floats_that_cancel_leave_the_small_ones_and_every_run_is_the_same(bench):
    image = frame(seeded(), (300, 300), "float32")
    image[5], image[200] = 1e9, -1e9
    for path in paths(bench):
        for axis, lines in ("x", image), ("y", image.T):
            runs = [bench.run(f"profile axis={axis}", lines, schedule=path) for _ in range(2)]
            assert_table(runs[0].table, profile(lines, axis), image, path)
            assert runs[0].image.tobytes() == runs[1].image.tobytes()


def test_positions_are_those_of_the_original_frame_in_the_given_unit(bench):
    rng = seeded()
    image = frame(rng, (90, 130), "uint16")
    for x, y in rng.integers(0, 40, (4, 2)):
        binned = image[y : y + 48, x : x + 60].reshape(16, 3, 20, 3).sum((1, 3))
        for axis, origin in ("x", x), ("y", y):
            region = f"crop x={x} y={y} width=60 height=48 | bin factor=3 mode=sum"
            run = bench.run(f"{region} | profile axis={axis} pixel=2um", image)
            assert_table(run.table, profile(binned, axis, "mean", 2 * (origin + 1), 6), image)
            assert run.header["unit"] == "um"


@pytest.mark.parametrize("name", ["shack_hartmann_float32.tif", "beads_imagej_be_stack.tif"])
def test_real_frames(bench, frames_folder, name):
    image = tifffile.imread(f"{frames_folder}/{name}", key=0)
    check(bench, image.astype(image.dtype.name))
