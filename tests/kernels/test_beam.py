"""The stage beam, against laserbeamsize, a numpy statement of its method, and drawn beams."""

import cv2
import numpy as np
import pytest
import tifffile
from beam_oracle import SHAPE, beam
from cases import THOROUGH, TYPES, seeded
from kernel_bench import Refused
from measuring import frames, gaussian_spot, paths


def cases(bench, dtype):
    """The paths on which a type is tested. Each one takes four kernels to compile."""
    if THOROUGH or dtype == "uint16":
        return paths(bench)
    return paths(bench)[-1:] if dtype == "float32" else pytest.skip("RIMLIGHT_THOROUGH is not set")


def ellipse(shape, x, y, d_major, d_minor, angle, peak):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    turned = (columns - x + 1j * (rows - y)) / np.exp(1j * np.radians(angle))
    return peak * np.exp(-8 * ((turned.real / d_major) ** 2 + (turned.imag / d_minor) ** 2))


def noisy(rng, light, dtype="uint16", background=100, noise=2):
    image = light + rng.normal(background, noise, light.shape)
    return (image if dtype == "float32" else image.round()).astype(dtype)


def measure(bench, chain, image, path=""):
    return {
        name: column[0] for name, column in bench.run(chain, image, schedule=path).table.items()
    }


def assert_beam(row, expected, message, pixels=0.01):
    """A pixel just on the rectangle or on the clip may be counted by only one of the two."""
    assert list(row) == list(expected)
    for name, value in expected.items():
        tolerance = (1e-5, pixels) if name in SHAPE else (1e-3 if name == "sum" else 1e-5, 1e-4)
        if name == "angle" and expected["found"]:
            value += 180 * round((row[name] - value) / 180)
            tolerance = 0, 60 * pixels / max(expected["d_major"] - expected["d_minor"], 1e-9)
        np.testing.assert_allclose(row[name], value, *tolerance, err_msg=f"{name} {message}")


@pytest.mark.parametrize("dtype", TYPES)
def test_beam_follows_its_four_steps(bench, dtype):
    for path in cases(bench, dtype):
        rng = seeded(dtype)
        for shape in (90, 132), (70, 263), (301, 64), (500, 700), (9, 11):
            for clip in 3, 1.5, "off":
                place = rng.uniform(0.25, 0.75, 2) * shape[::-1]
                sizes = np.sort(rng.uniform(0.1, 0.4, 2))[::-1] * min(shape) + 3
                light = ellipse(shape, *place, *sizes, rng.uniform(-90, 90), 200)
                image = noisy(rng, light, dtype, -50 if dtype[0] == "i" else 20, 0.7)
                if dtype == "float32":
                    image[rng.random(shape) < 0.03] = image[shape[0] // 2] = np.nan
                    image.flat[rng.integers(image.size, size=2)] = np.inf, -np.inf
                row = measure(bench, f"beam clip={clip}", image, path)
                assert_beam(row, beam(image, clip), f"{path} {shape} {clip}")
                assert row["found"] or shape == (9, 11)


@pytest.mark.parametrize("dtype", TYPES)
def test_tiny_flat_saturated_and_missing_frames(bench, dtype):
    for path in cases(bench, dtype):
        for image in frames(seeded(dtype), dtype):
            row, expected = measure(bench, "beam", image, path), beam(image)
            scale = 1e-6 * np.nan_to_num(abs(expected["background"]) + expected["noise"])
            for name in "background", "noise", "peak":
                assert row.pop(name) == pytest.approx(expected.pop(name), 1e-5, scale, True), name
            assert_beam(row, expected, f"{path} {image.shape}")


@pytest.mark.parametrize("name", ["beam_hene8.png", "laser_hotpixels16.pgm"])
def test_real_beams_agree_with_laserbeamsize(bench, frames_folder, name):
    image = cv2.imread(f"{frames_folder}/{name}", cv2.IMREAD_UNCHANGED).astype("uint16")
    peer = pytest.importorskip("laserbeamsize")
    *lengths, angle = peer.beam_size(image, iso_noise=False)
    for path in paths(bench):
        row = measure(bench, "beam", image, path)
        assert [row[name] for name in SHAPE[:4]] == pytest.approx(lengths, abs=0.1)
        assert row["angle"] == pytest.approx(-np.degrees(angle), abs=0.1)
        assert row["found"] and row["converged"]


@pytest.mark.parametrize("angle", [0, 30, 90, -45, -80])
def test_a_drawn_ellipse_gives_its_own_numbers(bench, angle):
    image = ellipse((300, 400), 210.3, 140.8, 60, 25, angle, 60000).round().astype("uint16")
    row = measure(bench, "beam", image)
    assert [row[name] for name in SHAPE[:4]] == pytest.approx([210.3, 140.8, 60, 25], abs=0.01)
    assert -90 < row["angle"] <= 90 and abs((row["angle"] - angle + 90) % 180 - 90) < 0.01
    along = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    assert row["d_x"] == pytest.approx(np.hypot(60 * along[0], 25 * along[1]), abs=0.01)
    assert row["d_y"] == pytest.approx(np.hypot(60 * along[1], 25 * along[0]), abs=0.01)
    assert row["sum"] == pytest.approx(image.sum(), 1e-6)


def test_a_small_beam_is_found_in_noise_and_among_hot_pixels(bench):
    rng = seeded()
    image = noisy(rng, gaussian_spot((960, 1280), 900.4, 300.7, 2, 800))
    for hot in 0, 200:
        image.flat[rng.integers(image.size, size=hot)] = 4095
        for path in paths(bench):
            row = measure(bench, "beam", image, path)
            assert [row["x"], row["y"]] == pytest.approx([900.4, 300.7], abs=0.05)
            assert [row["d_major"], row["d_minor"]] == pytest.approx([8, 8], 0.03)
            assert row["peak"] < 800 and row["converged"]


def test_noise_and_hot_pixels_alone_are_no_beam(bench):
    rng = seeded()
    image = noisy(rng, np.zeros((960, 1280)))
    image[5::40, 50:1200:40] = 4095
    row = measure(bench, "beam", image)
    assert [row["found"], row["converged"], row["sum"]] == [0, 0, 0]
    assert np.isnan([row[name] for name in SHAPE]).all()
    assert [row["background"], row["noise"]] == pytest.approx([100, 2], abs=0.05)


@pytest.mark.parametrize(
    ("ratio", "clip", "bias"), [(40, 3, -8.5), (400, 3, -1.5), (400, "off", 0)]
)
def test_clipping_makes_a_weak_beam_read_small(bench, ratio, clip, bias):
    image = noisy(seeded(), gaussian_spot((960, 1280), 640, 480, 20, 10 * ratio), noise=10)
    row = measure(bench, f"beam clip={clip}", image)
    assert 100 * (row["d_major"] + row["d_minor"]) / 160 - 100 == pytest.approx(bias, abs=0.5)


def test_an_iteration_that_does_not_settle_says_so(bench):
    image = noisy(seeded(), ellipse((400, 400), 200, 200, 60, 40, 20, 400), noise=10)
    assert measure(bench, "beam", image)["converged"]
    row = measure(bench, "beam clip=off", image)
    assert row["found"] and not row["converged"] and not beam(image, "off")["converged"]


def test_a_narrow_beam_on_a_high_background_far_from_the_origin(bench):
    side = 8192 if THOROUGH else 3000
    image = np.full((side, side), 60000, "uint16")
    image[-400:-300, -100:] += gaussian_spot((100, 100), 50.3, 49.6, 2, 5000).round().astype("u2")
    image[0, 0] += 1
    row = measure(bench, "beam", image)
    assert [row[name] for name in SHAPE[:4]] == pytest.approx(
        [side - 49.7, side - 350.4, 8, 8], abs=0.005
    )
    assert row["noise"] < 0.001


def test_shifting_and_binning_move_the_numbers_as_they_should(bench):
    rng = seeded()
    image = noisy(rng, ellipse((400, 500), 250.2, 190.6, 70, 45, 25, 5000))
    whole = measure(bench, "beam", image)
    for dx, dy in rng.integers(-60, 60, (4, 2)):
        moved = measure(bench, "beam", np.roll(image, (dy, dx), (0, 1)))
        expected = np.add([whole[name] for name in SHAPE], [dx, dy, 0, 0, 0, 0, 0])
        assert [moved[name] for name in SHAPE] == pytest.approx(expected, abs=0.02)
    binned = measure(bench, "crop x=31 y=20 | bin factor=3 | beam", image)
    for name in SHAPE:
        assert binned[name] == pytest.approx(whole[name], abs=0.02 if name in "xy" else 0.5)


def test_moving_the_crop_does_not_move_the_beam(bench):
    rng, shape = seeded(), (600, 700)
    dark, bad = rng.uniform(80, 120, shape).astype("float32"), rng.random(shape) < 0.001
    image = noisy(rng, dark + ellipse(shape, 401.3, 310.6, 60, 40, 20, 3000), background=0)
    image[bad] = 4095
    tifffile.imwrite(bench.state / "cam1-dark.tif", dark)
    tifffile.imwrite(bench.state / "cam1-bad.tif", bad.astype("uint8"))
    chain = "mask map=cam1-bad fill=nan | flatfield dark=cam1-dark | "
    chain += "crop x={} y={} width=400 height=400 | beam pixel=3.45um"
    runs = [bench.run(chain.format(*at), image) for at in [(200, 100), (263, 151), (121, 30)]]
    rows = np.array([[run.table[name][0] for name in SHAPE[:4]] for run in runs]) / 3.45
    assert runs[0].header["unit"] == "um"
    assert np.ptp(rows[:, :2], axis=0).max() < 0.005
    assert rows[0, :2] == pytest.approx([401.3, 310.6], abs=0.05)
    np.testing.assert_allclose(rows[:, 2:], [[60, 40]] * 3, 0.01)


def test_there_is_no_beam_without_corners_or_above_the_clip(bench):
    image = noisy(seeded(), gaussian_spot((100, 100), 50, 50, 5, 100), "float32")
    assert measure(bench, "beam", image)["found"]
    assert not measure(bench, "beam clip=100", image)["found"]
    image[:3] = image[-3:] = np.nan
    row = measure(bench, "beam", image)
    assert not row["found"] and np.isnan(row["background"])


def test_every_run_gives_the_same_bits(bench):
    image = noisy(seeded(), ellipse((500, 600), 300, 200, 150, 90, 10, 900))
    for path in paths(bench):
        assert len({bench.run("beam", image, schedule=path).image.tobytes() for _ in range(4)}) == 1


def test_a_wrong_clip_is_refused(bench):
    with pytest.raises(Refused, match="clip=-1"):
        bench.run("beam clip=-1", np.zeros((2, 2), "uint8"))
