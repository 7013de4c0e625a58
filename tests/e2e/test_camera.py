"""rimlight camera, on Aravis's simulated cameras. None looks at this machine's network."""

import re
import signal
import subprocess
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pytest
import rimlight
from harness import BIN, SANITIZER_REPORT, TIMEOUT, finish, noise, run, running, wait_until
from hosts import hosts, needs_root

pytestmark = pytest.mark.skipif(not (BIN / "rimlight-camera").exists(), reason="it was not built")


@pytest.fixture
def daemon(start):
    daemon = start("--chain", "copy")
    for dtype in "uint8", "uint16":  # so that no frame waits for the compiler
        daemon.client().process(noise((2, 2), dtype), stream="warm")
    return daemon


def test_it_lists_the_camera():
    assert run("rimlight", "camera", "--fake", "--list").stdout.split()[0] == "Fake_1"


def test_frames_come_as_set_up_and_are_numbered_across_the_wrap(daemon, transport):
    flags = [
        "--format",
        "Mono16",
        "--roi",
        "64x48+8+4",
        "--exposure",
        "500us",
        "--gain",
        2,
        "--fps",
        200,
    ]
    began = time.time_ns()
    with (
        rimlight.Subscriber(daemon.serve, "cam") as subscriber,
        running(
            "rimlight",
            "camera",
            "--fake",
            "--stream",
            "cam",
            *flags,
            "TestRegister=7",
            env=daemon.at,
        ) as camera,
    ):
        frames = [subscriber.read(TIMEOUT) for _ in range(200)]
        sender = daemon.status()["clients"]["list"][-1]
        camera.send_signal(signal.SIGINT)
        report = camera.communicate(timeout=TIMEOUT)[1]
    assert sender["transport"] == transport and camera.returncode == ("frames were lost" in report)
    assert frames[0].frame >= 65401 and frames[-1].frame == frames[0].frame + 199 + sum(
        frame.lost_before for frame in frames[1:]
    )
    for frame in frames:
        assert (
            frame.meta["camera_id"] == (frame.frame - 1) % 65535 + 1 and frame.meta["camera_ticks"]
        )
        assert (frame.array.shape, frame.array.dtype) == ((48, 64), "uint16") and frame.array.any()
        assert frame.meta["roi"] == {"x": 8, "y": 4, "width": 64, "height": 48}
        assert (frame.meta["exposure_us"], frame.meta["gain"]) == (500, 2)
        assert began < frame.time_ns < time.time_ns()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["Colour=1"], 'no feature "Colour"'),
        (["Width"], "needs a value"),
        (["--format", "Mono12p"], "--format"),
        (["--roi", "9000x9"], "--roi"),
        (["--camera", "other"], "--list"),
    ],
)
def test_what_the_camera_cannot_do_is_named(daemon, flags, cause):
    done = run("rimlight", "camera", "--fake", "--count", 1, *flags, env=daemon.at)
    assert done.returncode == 1 and cause in done.stderr


@pytest.mark.parametrize(("name", "luma"), [("YUV422_YUYV_Packed", 0), ("YCbCr422_8_CbYCrY", 1)])
def test_a_format_with_a_long_name_passes_every_transport(start, transport, name, luma):
    daemon, data = start("--chain", "gray"), noise((4, 6, 2), "uint8")
    at = daemon.serve
    with rimlight.Subscriber(at) as results, rimlight.Producer(at) as producer:
        producer.send(data, format=name)
        assert results.read(TIMEOUT).array.tolist() == data[..., luma].tolist()


def test_an_exposure_needs_its_unit():
    done = run("rimlight", "camera", "--fake", "--exposure", 500)
    assert done.returncode == 2 and "500us" in done.stderr


def test_it_outlasts_a_restart_of_the_daemon(start, tmp_path):
    at = f"ipc://{tmp_path}/serve"
    first = start("--chain", "copy", serve=at)
    with rimlight.Subscriber(at) as frames, running("rimlight", "camera", "--fake", "--at", at):
        before = frames.read(TIMEOUT)
        first.kill()
        start("--chain", "copy", serve=at)
        while not frames.read(TIMEOUT).restarted:
            pass
        assert all(frame.frame > before.frame for frame in islice(frames, 40))


@contextmanager
def gige(far, host, lost_share=0):
    """A camera on `far`, once `host` sees it."""
    with running("rimlight-gige", "lan", lost_share, prefix=far.prefix) as power:
        wait_until(lambda: "Fake" in run("rimlight", "camera", "--list", prefix=host.prefix).stdout)
        yield power


def wait_for_line(process, text):
    while text not in (line := process.stderr.readline()):
        assert line and not SANITIZER_REPORT.search(line)


def first_since(frames, time_ns):
    while (frame := frames.read(TIMEOUT)).time_ns < time_ns:
        pass
    return frame


@needs_root
def test_a_gige_camera_that_loses_packets_and_its_power_is_counted_and_found_again(daemon):
    with (
        hosts(2) as (far, host),
        rimlight.Subscriber(daemon.serve) as frames,
        gige(far, host, 0.002) as power,
        running(
            "rimlight", "camera", "--camera", far.address, prefix=host.prefix, env=daemon.at
        ) as camera,
    ):
        while not frames.read(TIMEOUT).lost_before:
            pass
        power.kill()
        wait_for_line(camera, "waiting for it")
        restored = time.time_ns()
        with gige(far, host):
            assert first_since(frames, restored).lost_before
            camera.send_signal(signal.SIGINT)
            assert re.search(r"[1-9]\d* incomplete\n", finish(camera, 1)[1])


@needs_root
def test_a_gige_camera_that_restarts_before_it_is_missed_is_set_up_again(daemon):
    with hosts(2) as (far, host), rimlight.Subscriber(daemon.serve) as frames:
        flags = ["--camera", far.address, "--roi", "32x24", "--duration", TIMEOUT]
        with (
            gige(far, host) as power,
            running("rimlight", "camera", *flags, prefix=host.prefix, env=daemon.at) as camera,
        ):
            frames.read(TIMEOUT)
            camera.send_signal(signal.SIGSTOP)
            power.kill()
            power.wait()
            with gige(far, host):
                camera.send_signal(signal.SIGCONT)
                wait_for_line(camera, "waiting for it")
                assert first_since(frames, time.time_ns()).array.shape == (24, 32)


@needs_root
def test_modes_that_an_earlier_program_left_on_are_turned_off_and_named(daemon):
    def record(stream, *flags):
        flags = ["--camera", far.address, "--stream", stream, "--roi", "32x24", *flags]
        with (
            rimlight.Subscriber(daemon.serve, stream) as frames,
            running("rimlight", "camera", *flags, prefix=host.prefix, env=daemon.at) as camera,
        ):
            meta = frames.read(TIMEOUT).meta
            camera.send_signal(signal.SIGINT)
            return meta, camera.communicate(timeout=TIMEOUT)[1]

    with hosts(2) as (far, host), gige(far, host):
        trigger = ["TriggerSelector=AcquisitionStart", "TriggerMode=On"]
        meta, report = record("automatic", "--fps", 50, "GainAuto=Continuous", *trigger)
        assert not {"exposure_us", "gain"} & meta.keys() and "trigger" not in report
        meta, report = record("fixed", "--fps", 50, "--exposure", "2ms", "--gain", 3)
        assert (meta["exposure_us"], meta["gain"]) == (2000, 3)
        assert "--fps turns off the camera's trigger AcquisitionStart" in report


@needs_root
def test_the_receive_buffer_holds_two_frames_or_the_systems_limit_is_named(daemon):
    limit, frame_bytes = int(Path("/proc/sys/net/core/rmem_max").read_text()), 2048 * 2048 * 2

    def sockets():
        return subprocess.check_output([*host.prefix, "ss", "-uam"], text=True)

    with hosts(2) as (far, host), gige(far, host):
        flags = ["--camera", far.address, "--roi", "2048x2048", "--format", "Mono16", "--fps", 2]
        with running("rimlight", "camera", *flags, prefix=host.prefix, env=daemon.at) as camera:
            granted = 2 * min(2 * frame_bytes, limit)  # Linux doubles it, for its own records
            wait_until(sockets, lambda text: f"rb{granted}," in text)
            camera.send_signal(signal.SIGINT)
            report = camera.communicate(timeout=TIMEOUT)[1]
    assert (f"sysctl net.core.rmem_max={2 * frame_bytes}" in report) == (limit < frame_bytes)
