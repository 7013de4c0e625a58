"""The scenes of `rimlight send` and `rimlight demo`. test_cli.py has the demo of the beam."""

import re

import numpy as np
import pytest
import rimlight
from browser import Site
from harness import DEVICE, TIMEOUT, finish, run, running

pytestmark = pytest.mark.slow


def demo(folder, *flags):
    done = run("rimlight", "demo", *flags, "--count", 10, "--device", DEVICE, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


def frames_of(start, count, *flags):
    daemon = start("--chain", "copy")
    with rimlight.Subscriber(daemon.serve) as results:
        assert run("rimlight", "send", *flags, "--count", count, env=daemon.at).returncode == 0
        return np.array([results.read(TIMEOUT).array for _ in range(count)], float)


@pytest.mark.parametrize(("width", "height"), [(640, 480), (201, 321)])
def test_the_demo_gauges_the_pin_in_frames_of_any_size(tmp_path, width, height):
    printed = demo(tmp_path, "--part", "--size", f"{width}x{height}")
    limit = 0.15 * 12 / min(width, height)  # 0.15 pixel, as the shorter side is 12 mm
    widths = np.array(re.findall(r"width +(\S+) mm +true 6.0000 mm", printed), float)
    assert len(widths) == 8 and abs(widths - 6).max() < limit and np.ptp(widths) > 0
    assert 0 < float(re.search(r"mm rms, (\S+) at worst \(10 frames\)", printed)[1]) < limit


def test_the_demo_counts_the_spots_and_goes_on_in_the_live_view(tmp_path):
    flags = "--spots", "--size", "320x240", "--count", 10, "--web", "--listen", "127.0.0.1:0"
    with running("rimlight", "demo", *flags, "--device", DEVICE, cwd=tmp_path) as process:
        printed = ""
        for line in process.stdout:
            printed += line
            if line.startswith("live view"):
                break
        assert 0.1 < float(re.search(r"(\S+) pixels rms, .* \(10 frames\)", printed)[1]) < 0.5
        assert b"spots level=6sigma" in Site(line.split()[2]).ask("/status")[1]
        assert process.stdout.readline().startswith("spots     24   true 24")
        process.terminate()
        finish(process)


@pytest.mark.parametrize(
    ("scene", "chain", "summary"),
    [
        (
            "--spots",
            "convert type=float32 | gaussian sigma=2 | spots level=2sigma",
            "wrong count in 10 frames",
        ),
        ("--part", "caliper from=10,120 to=160,120", "not found in 10 frames"),
    ],
)
def test_the_demo_reports_a_chain_that_measures_wrongly(tmp_path, scene, chain, summary):
    printed = demo(tmp_path, scene, "--size", "320x240", "--chain", chain)
    assert summary in printed and "at worst (10 frames)" not in printed


def test_the_demo_counts_the_spots_where_a_photon_is_one_count(tmp_path):
    printed = demo(tmp_path, "--spots", "--size", "320x240", "--format", "Mono8")
    assert printed.count("spots     24   true 24") == 8


def test_the_spots_have_the_noise_of_counted_photons(start):
    frames = frames_of(start, 4, "--spots", "--size", "640x480", "--format", "Mono8")
    unlit = frames[:, :5]
    assert [unlit.mean(), unlit.var()] == pytest.approx([5, 5], rel=0.05)


@pytest.mark.parametrize("scene", ["--beam", "--part", "--spots"])
def test_a_scene_can_be_drawn_in_a_frame_that_is_smaller_than_its_objects(start, scene):
    assert frames_of(start, 3, scene, "--size", "3x1").std() > 0
