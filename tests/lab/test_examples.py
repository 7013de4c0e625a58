"""The Python examples, each against its real library. Run them with tests/lab/run."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import rimlight
from harness import TESTS, TIMEOUT, environment, noise

EXAMPLES = TESTS.parent / "client" / "examples"


@pytest.fixture
def daemon(start):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "pylon must find no network"
    return start("--chain", "copy")


@pytest.fixture
def python(daemon, tmp_path):
    """Runs a script, which must have ended with status 0 soon after the `with` block."""

    @contextmanager
    def run(*arguments, prefix=(), **variables):
        command = [*prefix, sys.executable, *map(str, arguments)]
        env = environment(HOME=str(tmp_path), **daemon.at, **variables)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen(command, env=env, start_new_session=True, **pipes) as process:
            try:
                yield process
                process.communicate(timeout=TIMEOUT)
                assert process.returncode == 0
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    return run


def read(subscriber, count):
    return [subscriber.read(TIMEOUT) for _ in range(count)]


def test_micro_managers_frames_arrive_with_their_numbers_and_tags(daemon, python):
    from pymmcore_plus import CMMCorePlus

    core = CMMCorePlus()
    core.loadSystemConfiguration()
    with (
        rimlight.Subscriber(daemon.serve, "scope") as frames,
        python(EXAMPLES / "micro_manager.py", "--stream", "scope", "--count", 20),
    ):
        received = read(frames, 20)
    assert daemon.status()["frames"]["received"] == 20
    for number, frame in enumerate(received):
        assert (frame.frame, frame.meta["ImageNumber"]) == (number, str(number))
        np.testing.assert_array_equal(frame.array, core.snap(), strict=True)


@pytest.mark.parametrize("format", ["Mono8", "Mono12", "BayerRG8", "BGR8Packed"])
def test_baslers_frames_arrive_as_pylon_reads_them(daemon, python, monkeypatch, format):
    monkeypatch.setenv("PYLON_CAMEMU", "1")
    from pypylon import pylon

    flags = ["--transport", "BaslerCamEmu", "--format", format, "--stream", "cam", "--count", 5]
    with rimlight.Subscriber(daemon.serve, "cam") as frames, python(EXAMPLES / "basler.py", *flags):
        received = read(frames, 5)
    assert daemon.status()["frames"]["received"] == 5

    emulator = pylon.TlFactory.GetInstance().CreateTl("BaslerCamEmu")
    camera = pylon.InstantCamera(emulator.CreateDevice(emulator.EnumerateDevices()[0]))
    camera.Open()
    camera.PixelFormat.Value = format
    camera.StartGrabbingMax(5)
    for frame in received:
        with camera.RetrieveResult(TIMEOUT * 1000) as result:
            expected = result.Array[..., ::-1] if format == "BGR8Packed" else result.Array
            np.testing.assert_array_equal(frame.array, expected, strict=True)
            assert frame.frame == result.BlockID
        assert frame.header["format"] == format.replace("BGR8Packed", "RGB8")
    camera.DestroyDevice()


def test_two_cameras_send_side_by_side_until_ctrl_c(daemon, python):
    basler = [EXAMPLES / "basler.py", "--transport", "BaslerCamEmu", "--stream", "cam"]
    with (
        rimlight.Subscriber(daemon.serve, "scope", "latest") as scope,
        rimlight.Subscriber(daemon.serve, "cam", "latest") as cam,
        python(EXAMPLES / "micro_manager.py", "--stream", "scope") as first,
        python(*basler, PYLON_CAMEMU="1") as second,
    ):
        assert read(scope, 3)[-1].array.shape == (512, 512)
        assert read(cam, 3)[-1].array.shape == (1040, 1024)
        first.send_signal(signal.SIGINT)
        second.send_signal(signal.SIGINT)


def wait_for_window(process, holds):
    while select.select([process.stdout], [], [], TIMEOUT)[0]:
        if holds(json.loads(process.stdout.readline())):
            return
    pytest.fail("the window never showed it")


def test_napari_shows_the_newest_image_of_each_topic_and_slows_no_stream(daemon, python):
    rimlight.add(daemon.serve, "numbers", "stats", ["a"])
    script = [TESTS / "lab" / "napari_probe.py", EXAMPLES / "napari_viewer.py"]
    topics = "a/main", "b/main", "a/numbers"
    with (
        # punx installs PyQt5, which napari would otherwise choose and then refuse.
        python(*script, *topics, prefix=["xvfb-run", "-a"], QT_API="pyqt6") as viewer,
        rimlight.Producer(daemon.serve, "a") as a,
        rimlight.Producer(daemon.serve, "b") as b,
    ):
        wait_for_window(viewer, lambda window: not window["layers"])
        clients = daemon.status()["clients"]["list"]
        assert [client["mode"] for client in clients if "topic" in client] == ["latest"] * 3
        for seed in 1, 2:
            a.send(gray := noise((6, 8), seed=seed))
            b.send(gray[:4])
            a.flush(), b.flush()
            layers = {"a/main": gray.tolist(), "b/main": gray[:4].tolist()}
            wait_for_window(viewer, lambda window, layers=layers: window["layers"] == layers)
        b.send(np.full((6, 8, 3), [255, 0, 0], "uint8"))
        b.flush()
        wait_for_window(viewer, lambda window: window["centre"] == [255, 0, 0])
        a.send(np.full((6, 8), 7, "uint16"))
        a.flush()
        wait_for_window(viewer, lambda window: "'mean': 7.0" in window["status"])
