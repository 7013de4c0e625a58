"""Taking darks and flats from a running stream."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rimlight
from harness import DEVICE, TIMEOUT, finish, noise, run, running


def calibrate(daemon, kind, images, status=0, flags=(), **keys):
    words = kind, "--stream", "cam", "--frames", len(images), *flags
    with running("rimlight", "calibrate", *words, env=daemon.at) as process:
        daemon.wait_for(lambda status: status["calibrating"])
        for image in images:
            daemon.client().process(image, stream="cam", **keys)
        return finish(process, status)[1]


def test_calibrations_are_averaged_described_and_taken_up(start, tmp_path):
    tifffile = pytest.importorskip("tifffile")
    daemon, darks = start("--chain", "copy", "--state", tmp_path), noise((2, 4, 6, 8)) // 256
    client, image = daemon.client().subscribe("cam", credit=32), noise((6, 8))
    calibrate(daemon, "dark", darks[0])
    with tifffile.TiffFile(tmp_path / "cam-dark.tif") as file:
        np.testing.assert_array_equal(file.asarray(), darks[0].mean(0, "f4"), strict=True)
        facts = json.loads(file.pages[0].description.partition("\n")[2])
    assert (facts["stream"], facts["frames"]) == ("cam", 4) and facts["time_ns"] > 10**18
    rimlight.set(daemon.serve, "main", "flatfield dark=cam-dark")
    calibrate(daemon, "dark", darks[1])
    client.process(image, stream="cam")
    result = [client.receive() for _ in range(9)][-1]
    assert result.header["revision"] == 3
    np.testing.assert_allclose(result.image, image - darks[1].mean(0))
    assert {path.name for path in tmp_path.iterdir()} == {"cam-dark.tif", "cam-dark.previous.tif"}
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "cam-dark.previous.tif"), darks[0].mean(0)
    )


def test_a_calibration_that_cannot_be_made_writes_nothing(start, tmp_path):
    daemon = start("--chain", "copy", "--state", tmp_path)
    assert "one size" in calibrate(daemon, "flat", [noise((4, 4)), noise((4, 5))], 1)
    assert "one format" in calibrate(
        daemon, "flat", [noise((4, 4), "uint8"), noise((4, 4), "uint16")], 1
    )
    assert "colour" in calibrate(daemon, "flat", [noise((4, 4, 3))], 1)
    for name in "../out", "..", "/tmp/x":
        assert run("rimlight", "calibrate", "dark", "--name", name, env=daemon.at).returncode
    assert (
        "timed out"
        in run("rimlight", "calibrate", "dark", "--timeout", "0.3", env=daemon.at).stderr
    )
    daemon.wait_for(lambda status: not status["calibrating"])
    assert not list(tmp_path.iterdir())


def exposures(level, seed):
    """Four frames of a sensor with an offset of 100 and some read noise."""
    return np.random.default_rng(seed).normal(100 + level, 2, (4, 16, 16)).astype("uint16")


def calibrate_in_python(daemon, name, images, **options):
    with ThreadPoolExecutor() as pool:
        report = pool.submit(
            rimlight.calibrate, daemon.serve, "cam", name, len(images), timeout=TIMEOUT, **options
        )
        daemon.wait_for(lambda status: status["calibrating"] or report.done())
        for image in images:
            daemon.client().process(image, stream="cam")
        return report.result()


def test_a_flat_without_light_or_saturated_is_refused_and_the_good_one_stays(start, tmp_path):
    daemon = start("--chain", "copy", "--state", tmp_path)
    assert "too little light" in calibrate(daemon, "flat", np.zeros((1, 16, 16), "uint16"), 1)
    assert "no dark" in calibrate(daemon, "flat", exposures(1000, 0))
    assert "warning" not in calibrate(daemon, "dark", exposures(0, 1))
    rimlight.set(daemon.serve, "main", "flatfield dark=cam-dark flat=cam-flat")
    good = (tmp_path / "cam-flat.tif").read_bytes()
    for drift in 0, 3:
        refusal = calibrate(daemon, "flat", exposures(drift, 2), 1)
        assert "too little light" in refusal and "cam-dark.tif" in refusal
    assert "saturated" in calibrate(daemon, "flat", np.full((1, 16, 16), 65535, "uint16"), 1)
    assert (tmp_path / "cam-flat.tif").read_bytes() == good
    client = daemon.client().subscribe("other")
    client.process(exposures(500, 3)[0], stream="other")
    np.testing.assert_allclose(client.receive().image, 500, atol=15)

    assert "cam-flat.previous.tif" in calibrate(daemon, "flat", exposures(40, 4))
    assert (tmp_path / "cam-flat.previous.tif").read_bytes() == good
    rimlight.set(daemon.serve, "main", "flatfield.flat=cam-flat.previous")


def test_a_flat_is_compared_with_the_dark_that_a_chain_pairs_it_with(start, tmp_path):
    daemon = start("--chain", "copy", "--state", tmp_path)
    calibrate_in_python(daemon, "night", exposures(0, 0), kind="dark")
    calibrate_in_python(daemon, "day", exposures(1000, 1), kind="flat")
    rimlight.set(daemon.serve, "main", "copy | flatfield flat=day dark=night")
    with pytest.raises(rimlight.Error, match=r"too little light.*night\.tif"):
        calibrate_in_python(daemon, "day", exposures(0, 2), kind="flat")
    assert "day.tif is no usable flat" in calibrate_in_python(
        daemon, "night", exposures(1000, 3), kind="dark"
    )
    assert "saved day.tif" in calibrate_in_python(daemon, "day", exposures(0, 4))


def test_the_gaps_of_a_detector_do_not_spoil_a_flat(start, tmp_path):
    daemon = start("--chain", "copy", "--state", tmp_path)
    for kind, level in ("dark", 0), ("flat", 50):
        images = exposures(level, level).astype("uint32")
        images[:, :, 7:9] = 2**32 - 1
        assert f"saved cam-{kind}.tif" in calibrate(daemon, kind, images)
    client, image = daemon.client().subscribe("cam"), exposures(500, 1)[0].astype("uint32")
    image[:, 7:9] = 2**32 - 1
    for options, level in ("dark=cam-dark flat=cam-flat", 500), ("flat=cam-flat", 600):
        rimlight.set(daemon.serve, "main", f"mask fill=nan | flatfield {options}")
        client.process(image, stream="cam")
        result = client.receive().image
        np.testing.assert_array_equal(np.isnan(result), image == 2**32 - 1)
        assert np.nanmean(result) == pytest.approx(level, rel=0.01)


def test_a_flat_is_saturated_at_the_maximum_of_its_format(start, tmp_path):
    daemon = start("--chain", "copy", "--state", tmp_path)
    calibrate(daemon, "flat", np.full((1, 16, 16), 1023, "uint16"), format="Mono12")
    good = (tmp_path / "cam-flat.tif").read_bytes()
    for format, most in ("Mono10", 1023), ("Mono12", 4095), ("BayerRG12", 4095), (None, 16383):
        images = np.full((1, 16, 16), most, "uint16")
        images[:, :4] = 900
        assert "75% of the flat is saturated" in calibrate(daemon, "flat", images, 1, format=format)
    packed = np.full((1, 16, 24), 255, "uint8")
    assert "saturated" in calibrate(
        daemon, "flat", packed, 1, format="Mono12p", shape=[16, 16], dtype=None
    )
    assert (tmp_path / "cam-flat.tif").read_bytes() == good


def test_without_a_dark_a_flat_is_compared_with_the_old_flat(start, tmp_path):
    daemon = start("--chain", "copy", "--state", tmp_path)

    def with_gaps(level):
        images = exposures(level, level)
        images[:, :, 7:9] = 65535
        return images

    calibrate(daemon, "flat", with_gaps(1000))
    calibrate(daemon, "flat", with_gaps(600))
    good = (tmp_path / "cam-flat.tif").read_bytes()
    refusal = calibrate(daemon, "flat", with_gaps(0), 1)
    assert "less than half" in refusal and "--force" in refusal
    assert (tmp_path / "cam-flat.tif").read_bytes() == good
    assert "saved" in calibrate(daemon, "flat", with_gaps(0), flags=["--name", "other"])
    assert "saved" in calibrate(daemon, "flat", with_gaps(0), flags=["--force"])
    assert (tmp_path / "cam-flat.previous.tif").read_bytes() == good


def test_a_dark_much_brighter_than_the_old_one_is_saved_with_a_warning(start, tmp_path):
    daemon = start("--chain", "copy", "--state", tmp_path)
    for level, warns in (0, False), (90, False), (300, True), (0, False):
        report = calibrate(daemon, "dark", exposures(level, level))
        assert "saved cam-dark.tif" in report and ("twice as bright" in report) == warns


def test_a_missing_state_folder_is_created_or_named(start, tmp_path):
    calibrate(start("--chain", "copy", "--state", tmp_path / "new"), "dark", exposures(0, 0))
    assert (tmp_path / "new/cam-dark.tif").exists()
    daemon = start("--chain", "copy", "--state", tmp_path / "a/b")
    done = run("rimlight", "calibrate", "dark", env=daemon.at)
    assert done.returncode == 1 and f"cannot create the state folder {tmp_path}/a/b" in done.stderr


def test_a_stream_that_has_sent_nothing_is_pointed_out(start, tmp_path):
    daemon = start("--chain", "copy", "--state", tmp_path)
    daemon.client().process(noise((4, 4)), stream="cam")
    done = run("rimlight", "calibrate", "dark", "--timeout", "1", env=daemon.at)
    assert "default has sent no frame yet" in done.stderr and "such as cam" in done.stderr


def test_a_dark_can_be_made_from_a_file(tmp_path):
    def process(chain, output):
        flags = "--device", DEVICE, "--state", tmp_path, "--chain", chain
        return run("rimlight", "run", *flags, "dark.npy", output, cwd=tmp_path)

    np.save(tmp_path / "dark.npy", darks := exposures(0, 0))
    assert "save it there as a TIFF" in process("flatfield dark=dark.npy", "a.npy").stderr
    assert process("average frames=4 type=float32", "mine.tif").returncode == 0
    assert process("flatfield dark=mine", "a.npy").returncode == 0
    np.testing.assert_allclose(np.load(tmp_path / "a.npy"), darks - darks.mean(0))
