"""An areaDetector's NTNDArray as a stream."""

import io
import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from itertools import pairwise

import bitshuffle
import blosc
import lz4.block
import numpy as np
import pytest
import rimlight
from epics_lab import PROGRAMS, TIME_NS, endpoints, send
from harness import TIMEOUT, noise, wait_until
from p4p import Value
from p4p.nt import NTNDArray, NTScalar
from p4p.server import Server
from p4p.server.thread import SharedPV
from PIL import Image

TYPE_NUMBERS = {"uint8": 5, "uint16": 6, "uint32": 7}


def ntndarray(number, array, codec="", data=b"", **attributes):
    """Laid out as areaDetector's NDPluginPva does it."""
    value = NTNDArray().wrap(array, attrib={"ColorMode": 0} | attributes)
    value["uniqueId"], value["codec.name"] = number, codec
    value["timeStamp.secondsPastEpoch"], value["timeStamp.nanoseconds"] = divmod(TIME_NS, 10**9)
    value["dataTimeStamp.secondsPastEpoch"] = 12
    if codec:
        value["value"] = "ubyteValue", np.frombuffer(data, "uint8")
        value["codec.parameters"] = "i", TYPE_NUMBERS[array.dtype.name]
    return value


@contextmanager
def detector_server(name="detector", initial=None):
    variable = SharedPV(initial=initial or Value(NTNDArray.buildType(), {}))
    with Server(providers=[{name: variable}]):
        yield variable


@pytest.fixture
def connected(start, bridge, pva):
    """A detector that feeds the stream cam1, a subscriber of that stream, and the bridge."""
    daemon = start("--chain", "copy")
    with detector_server() as detector, rimlight.Subscriber(daemon.serve, "cam1/main") as frames:
        running = bridge(daemon, "--input", "cam1=detector")
        pva.wait_for_alarm("cam1:Input", "waiting for a frame")
        yield detector, frames, running


@contextmanager
def simulated_detector(name, port, *arguments):
    """pvapy uses loopback only if it is named, and then does not hear broadcasts."""
    env = {"EPICS_PVAS_INTF_ADDR_LIST": "127.0.0.1", "EPICS_PVAS_BROADCAST_PORT": str(port)}
    command = [PROGRAMS / "pvapy-ad-sim-server", "-cn", name, "-dc", "-rp", "0", "-std", "2"]
    command += ["-fps", "50", "-nf", "1", *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | env) as process:
        try:
            yield
        finally:
            process.kill()


def test_a_frame_keeps_its_number_time_and_attributes(connected, pva):
    (detector, frames, _), image = connected, noise((5, 7))
    detector.post(ntndarray(41, image, Gain=2.5, Sample="Si é", Unset=None))
    frame = frames.read(TIMEOUT)
    np.testing.assert_array_equal(frame.array, image, strict=True)
    assert (frame.frame, frame.time_ns) == (41, TIME_NS)
    attributes = {"ColorMode": 0, "Gain": 2.5, "Sample": "Si é", "Unset": None}
    assert frame.meta == attributes | {"dataTimeStamp_ns": 12 * 10**9}
    assert pva.wait_for_value("cam1:Input", "ok")


def test_gaps_and_refused_frames_count_as_losses(connected):
    detector, frames, _ = connected
    for number in 1, 2, 6:
        detector.post(ntndarray(number, noise((4, 4))))
    detector.post(ntndarray(7, noise((4, 4)), ColorMode=6))
    detector.post(ntndarray(8, noise((4, 4))))
    seen = [frames.read(TIMEOUT) for _ in range(4)]
    assert [(f.frame, f.lost_before) for f in seen] == [(1, 0), (2, 0), (6, 3), (8, 1)]


def test_an_update_of_the_alarm_alone_is_no_frame(connected):
    detector, frames, _ = connected
    detector.post(ntndarray(1, noise((4, 4))))
    assert frames.read(TIMEOUT).frame == 1
    detector.post(Value(NTNDArray.buildType(), {"alarm.severity": 2}))
    detector.post(ntndarray(2, noise((4, 4))))
    assert frames.read(TIMEOUT).frame == 2


def test_a_bayer_frame_becomes_a_mosaic(connected):
    detector, frames, _ = connected
    detector.post(ntndarray(1, noise((4, 6)), ColorMode=1, BayerPattern=1))
    assert frames.read(TIMEOUT).header["format"] == "BayerGB16"


def jpeg(image):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=100)
    return file.getvalue()


COMPRESS = {
    "lz4": lambda image: lz4.block.compress(image.tobytes(), store_size=False),
    "bslz4": lambda image: bitshuffle.compress_lz4(image).tobytes(),
    "blosc": lambda image: blosc.compress(image.tobytes(), image.itemsize),
    "jpeg": jpeg,
}


def test_lossless_codecs_give_the_exact_pixels(connected):
    detector, frames, _ = connected
    for codec in "lz4", "bslz4", "blosc":
        for shape, dtype in ((101, 103), "uint16"), ((64, 64), "uint32"), ((1, 5), "uint8"):
            image = noise(shape, dtype) >> 4
            detector.post(ntndarray(1, image, codec, COMPRESS[codec](image)))
            np.testing.assert_array_equal(frames.read(TIMEOUT).array, image, strict=True)


def test_jpeg_gives_gray_and_colour(connected):
    detector, frames, _ = connected
    gray = np.add.outer(np.arange(16), 4 * np.arange(24)).astype("uint8")
    for image, mode in (gray, 0), (np.dstack([gray, gray + 50, gray + 100]), 2):
        detector.post(ntndarray(1, image, "jpeg", jpeg(image), ColorMode=mode))
        np.testing.assert_allclose(frames.read(TIMEOUT).array.astype(int), image, atol=3)


def test_damaged_data_is_refused_by_its_codecs_name_and_the_stream_goes_on(connected, pva):
    (detector, frames, running), image = connected, noise((100, 100), "uint8") >> 4
    for damage in (lambda d: d[: len(d) // 2]), (lambda d: b"\x7f" * len(d)), (lambda d: b""):
        for codec, compress in COMPRESS.items():
            detector.post(ntndarray(1, image, codec, damage(compress(image))))
            pva.wait_for_alarm("cam1:Input", f"the {codec} data")
    detector.post(ntndarray(2, image))
    assert frames.read(TIMEOUT).frame == 2 and pva.wait_for_value("cam1:Input", "ok")
    assert 0 < running.log.count("refused a frame") < 3 * len(COMPRESS)


def test_what_it_cannot_take_is_refused_by_name_in_the_status_and_the_log(connected, pva):
    (detector, _, running), image = connected, noise((4, 4))
    for words, value in {
        "'zfp'": ntndarray(1, image, "zfp", b"1"),
        "YUV422": ntndarray(2, image, ColorMode=6),
        "int64": ntndarray(3, image.astype("int64")),
        "32768": ntndarray(4, noise((1, 40_000))),
    }.items():
        detector.post(value)
        pva.wait(
            "cam1:Input", lambda s, w=words: s.alarm.severity and w in s.value.replace(",", "")
        )
    assert "cam1: refused a frame: the codec 'zfp' is not supported" in running.log


def test_a_variable_of_another_type_is_refused_by_name(daemon, bridge, pva):
    with detector_server(initial=NTScalar().wrap(1)):
        bridge(daemon, "--input", "cam1=detector")
        pva.wait_for_alarm("cam1:Input", "NTScalar")


def test_it_survives_a_restart_of_the_detector_and_sends_no_old_frame(start, bridge, pva):
    daemon = start("--chain", "copy")
    with rimlight.Subscriber(daemon.serve, "cam1/main") as frames:
        bridge(daemon, "--input", "cam1=detector")
        for number in 100, 1:
            pva.wait_for_alarm("cam1:Input", "detector is not connected")
            with detector_server(initial=ntndarray(number - 1, noise((4, 4)))) as detector:
                pva.wait_for_alarm("cam1:Input", "waiting for a frame")
                detector.post(ntndarray(number, noise((4, 4))))
                frame = frames.read(TIMEOUT)
                assert (frame.frame, frame.lost_before) == (number, 0)


def test_it_survives_a_restart_of_the_daemon(start, bridge, pva, tmp_path, transport):
    daemon = start("--chain", "copy", **endpoints(tmp_path))
    with detector_server() as detector, rimlight.Subscriber(daemon.serve, "cam1/main") as frames:
        bridge(daemon, "--input", "cam1=detector")
        pva.wait_for_alarm("cam1:Input", "waiting for a frame")
        detector.post(ntndarray(1, noise((4, 4))))
        assert frames.read(TIMEOUT).frame == 1 and pva.wait_for_value("cam1:Input", "ok")
        daemon.kill()
        pva.wait_for_alarm("cam1:Input", "daemon does not answer")
        start("--chain", "copy", **endpoints(tmp_path))
        with rimlight.Subscriber(daemon.serve, "cam1/main") as new_frames:
            pva.wait_for_value("cam1:Input", "ok")
            detector.post(ntndarray(2, noise((4, 4))))
            assert new_frames.read(TIMEOUT).frame == 2


def test_frames_that_the_daemon_cannot_take_in_time_are_counted_and_use_bounded_memory(
    start, bridge, pva
):
    daemon, image, count = start("--chain", "stats"), noise((512, 512)), 800
    with detector_server() as detector, rimlight.Subscriber(daemon.serve, "cam1/main") as frames:
        running = bridge(daemon, "--input", "cam1=detector")
        pva.wait_for_alarm("cam1:Input", "waiting for a frame")
        detector.post(ntndarray(0, image))
        assert frames.read(TIMEOUT).frame == 0
        before = running.resident_bytes()
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            for number in range(1, count + 1):
                detector.post(ntndarray(number, image))
                if number % 4 == 0:
                    pva.get("cam1:Input")  # gives the bridge time to receive them
            pva.wait_for_alarm("cam1:Input", "takes no frames")
            assert running.resident_bytes() - before < count * image.nbytes / 4
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        seen = [frames.read(TIMEOUT)]
        while seen[-1].frame < count:
            seen.append(frames.read(TIMEOUT))
        assert 0 < sum(frame.lost_before for frame in seen) == count - len(seen)


def test_two_of_pvapys_simulated_detectors_become_two_streams(start, bridge, tmp_path, monkeypatch):
    monkeypatch.setenv("EPICS_PVA_ADDR_LIST", "127.0.0.1:6000 127.0.0.1:6001")
    daemon = start("--chain", "copy")
    stacks = {"cam1": noise((1, 20, 30)), "cam2": noise((1, 8, 6), "uint8")}
    with ExitStack() as stack:
        for port, (name, images) in enumerate(stacks.items(), 6000):
            np.save(tmp_path / name, images)
            stack.enter_context(simulated_detector(name, port, "-if", tmp_path / f"{name}.npy"))
        bridge(daemon, "--input", "cam1=cam1", "--input", "cam2=cam2")
        for name, images in stacks.items():
            with rimlight.Subscriber(daemon.serve, f"{name}/main") as frames:
                seen = [frames.read(TIMEOUT) for _ in range(20)]
            for earlier, frame in pairwise(seen):
                np.testing.assert_array_equal(frame.array, images[0], strict=True)
                assert frame.frame == earlier.frame + 1 + frame.lost_before
                assert frame.time_ns == frame.meta["dataTimeStamp_ns"] > earlier.time_ns
                assert frame.meta["ColorMode"] == 0


@pytest.mark.parametrize("mode", [2, 3, 4])
def test_pvapys_colour_modes_become_rgb(start, bridge, mode, monkeypatch):
    monkeypatch.setenv("EPICS_PVA_ADDR_LIST", "127.0.0.1:6000")
    daemon = start("--chain", "copy")
    with (
        simulated_detector("detector", 6000, "-cm", mode, "-nx", 10, "-ny", 6),
        rimlight.Subscriber(daemon.serve, "cam1/main") as frames,
    ):
        bridge(daemon, "--input", "cam1=detector")
        frame = frames.read(TIMEOUT)
    assert frame.array.shape == (6, 10, 3) and frame.meta["ColorMode"] == mode


def test_one_bridge_reads_the_images_of_another(served, start, bridge, pva):
    source, target, image = served("copy"), start("--chain", "copy"), noise((4, 6, 3), "uint8")
    send(source, image, frame=1)
    pva.wait_for_result("cam1:main:Image")
    bridge(target, "--prefix", "rimlight:b:", "--input", "cam2=rimlight:cam1:main:Image")
    wait_until(lambda: "waiting" in pva.get("b:cam2:Input").value)
    with rimlight.Subscriber(target.serve, "cam2/main") as frames:
        send(source, image, frame=2**31 + 5, time_ns=TIME_NS, meta={"gain": 2})
        frame = frames.read(TIMEOUT)
    assert (frame.frame, frame.time_ns, frame.meta["gain"]) == (2**31 + 5, TIME_NS, 2)
    assert np.array_equal(frame.array, image)
