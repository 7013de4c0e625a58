"""rimlight.Recorder, and which frames belong to a point."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import rimlight
import scans
from harness import BIN, SANITIZER_REPORT, TIMEOUT, environment, finish, running, wait_until
from scans import assert_images, h5py, image_of, points, read, recording, send

LARGE = 1024, 1024


@pytest.fixture(autouse=True)
def recorder_program(monkeypatch, capfd, tmp_path):
    """With all of BIN on the path, this Python would load an engine that needs the sanitizer."""
    (folder := tmp_path / "bin").mkdir()
    (folder / "rimlight-recorder").symlink_to(BIN / "rimlight-recorder")
    for name, value in environment(PATH=f"{folder}:{os.environ['PATH']}").items():
        monkeypatch.setenv(name, value)
    yield
    assert not SANITIZER_REPORT.search(messages := capfd.readouterr().err), messages


@contextmanager
def camera(daemon, stream="cam"):
    """Sends as fast as the daemon accepts frames."""
    flags = "--pattern", "--size", "16x12", "--stream", stream
    with running("rimlight", "send", *flags, env=daemon.at):
        daemon.wait_for(
            lambda s: any(t["name"] == stream and t["frames"]["processed"] for t in s["streams"])
        )
        yield


def of_point(found, number):
    return found["frame"][found["point_i"] == number].tolist()


def test_topics_of_a_running_stream_begin_and_end_at_the_same_frame(daemon, path, transport):
    topics, last_before = ["cam/stats", "cam/raw", "cam/mean", "other/raw", "other/stats"], []
    with (
        camera(daemon),
        camera(daemon, "other"),
        rimlight.Recorder(topics, path, at=daemon.serve) as recorder,
    ):
        for number in range(8):
            last_before.append(daemon.status()["streams"][0]["last_frame"])
            point = recorder.take(22, {"i": np.int64(number)}, timeout=TIMEOUT)
            assert point.results["cam/raw"] == 22 and point.path == path
            assert not any(point.lost.values())
            # The stream "other" may send nothing during a point.
            assert point.complete == all(point.results.values())
    stats, raw, mean, other_raw, other_stats = (read(path, topic) for topic in topics)
    assert other_raw["frame"].tolist() == other_stats["frame"].tolist()
    for number in range(8):
        frames = of_point(stats, number)
        assert frames == of_point(raw, number) == list(range(frames[0], frames[0] + 22))
        assert frames[0] > last_before[number]
        assert of_point(mean, number) == [n for n in frames[3:] if n % 4 == 3]


def send_until_held_up(daemon, producer):
    """Returns the number of frames, of which the last one waits in the daemon."""
    sent = 0
    while not any(c.get("holds_up_stream") for c in daemon.settle(sent)["clients"]["list"]):
        producer.send(image_of(sent, LARGE))
        sent += 1
    producer.send(image_of(sent, LARGE))
    daemon.wait_for(lambda status: status["waiting"])
    return sent + 1


def test_frames_that_arrived_before_the_point_are_left_out(daemon, path):
    """A subscriber without credit keeps these frames waiting in the daemon."""
    stalled = daemon.client().subscribe("cam", credit=0)
    with (
        rimlight.Recorder("cam/raw", path, at=daemon.serve) as recorder,
        rimlight.Producer(daemon.serve, "cam") as producer,
    ):
        sent = send_until_held_up(daemon, producer) - 1
        recorder.begin(2)
        stalled.send("bye")
        for number in sent + 1, sent + 2:
            producer.send(image_of(number, LARGE))
        recorder.wait(TIMEOUT)
    assert read(path, "cam/raw")["frame"].tolist() == [sent + 1, sent + 2]


def test_an_average_that_began_before_the_point_is_left_out(daemon, path):
    with rimlight.Recorder(["cam/mean", "cam/raw"], path, at=daemon.serve) as recorder:
        for before, during in (range(0), range(8)), (range(8, 10), range(10, 24)):
            send(daemon, before)
            recorder.begin(2)
            send(daemon, during)
            assert recorder.wait(TIMEOUT).complete
    assert read(path, "cam/mean")["frame"].tolist() == [3, 7, 15, 19]
    assert read(path, "cam/raw")["frame"].tolist() == [*range(8), *range(10, 20)]


def test_a_long_average_does_not_keep_the_other_topics_waiting(daemon, path):
    rimlight.set(daemon.serve, "mean", "average frames=3000")
    rimlight.add(daemon.serve, "smooth", "smooth frames=9")
    topics = ["cam/mean", "cam/stats", "cam/smooth"]
    with camera(daemon), rimlight.Recorder(topics, path, at=daemon.serve) as recorder:
        point = recorder.take(1, timeout=TIMEOUT)
    assert point.complete and point.results["cam/smooth"] == point.results["cam/stats"] >= 3000
    assert read(path, "cam/stats")["frame"][-1] == read(path, "cam/mean")["frame"][0]


def test_between_points_the_recorder_holds_nothing_up_and_the_file_can_be_read(daemon, path):
    with rimlight.Recorder("cam/raw", path, at=daemon.serve) as recorder:
        recorder.begin(2, {"i": 0})
        send(daemon, [0, 1])
        recorder.wait(TIMEOUT)
        daemon.wait_for_subscribers(0)
        with h5py.File(path, "r", swmr=True) as file:
            frames, data = file["entry/cam.raw/frame"], file["entry/data/data"]
            assert frames[()].tolist() == [0, 1]
            send(daemon, range(2, 3000))
            recorder.begin(1, {"i": 1, "new": 5})
            send(daemon, [3000])
            assert recorder.wait(TIMEOUT).lost == {"cam/raw": 0}
            frames.refresh(), data.refresh()
            assert_images({"frame": frames, "data": data})
            assert frames[()].tolist() == [0, 1, 3000]
    assert read(path, "cam/raw")["point_new"][2] == 5


def test_ctrl_c_ends_all_topics_at_the_same_frame(daemon, path):
    with camera(daemon), recording(daemon, path, "cam/raw", "cam/stats") as recorder:
        wait_until(path.exists)
        recorder.send_signal(signal.SIGINT)
        finish(recorder)
    assert read(path, "cam/raw")["frame"].tolist() == read(path, "cam/stats")["frame"].tolist()


def test_a_timeout_a_stop_or_an_interrupt_ends_only_that_point(daemon, path):
    with rimlight.Recorder("cam", path, at=daemon.serve) as recorder:
        recorder.begin(5, 1)
        send(daemon, [0, 1])
        with pytest.raises(rimlight.Timeout, match="after 2 results of cam/main"):
            recorder.wait(0.05)
        recorder.begin(None, 2)
        send(daemon, [2])
        assert recorder.stop().results == {"cam/main": 1}
        recorder.begin(5, 3)
        send(daemon, [3])
        handler = signal.signal(signal.SIGUSR1, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            main = threading.get_ident()
            threading.Timer(0.5, signal.pthread_kill, (main, signal.SIGUSR1)).start()
            recorder.wait(TIMEOUT)
        signal.signal(signal.SIGUSR1, handler)
        with pytest.raises(ValueError, match="1 KiB"):
            recorder.take(1, "x" * 2000)
        recorder.begin(5, 4)
        send(daemon, [4])
    assert points(path, "cam/main") == [(1, 2, 0), (2, 1, 0), (3, 1, 0), (4, 1, 0)]
    with pytest.raises(rimlight.Error, match="closed"):
        recorder.take(1)


@pytest.mark.parametrize("timeout", [1e9, float("inf")])
def test_a_point_in_which_a_topic_gave_no_result_is_not_complete(daemon, path, timeout):
    with rimlight.Recorder(["cam/raw", "other/raw"], path, at=daemon.serve) as recorder:
        recorder.begin(1)
        send(daemon, [0])
        point = recorder.wait(timeout)
    assert point.results == {"cam/raw": 1, "other/raw": 0} and not point.complete


def test_a_recorder_in_mode_skip_loses_results_and_slows_nobody(start, path, caplog):
    daemon, shape, count = start("--chain", "copy", "--memory", "64M"), (512, 512), 200
    with rimlight.Recorder("cam", path, at=daemon.serve, mode="skip") as recorder:
        recorder.begin(None)
        [pid] = [
            client["pid"] for client in daemon.status()["clients"]["list"] if "topic" in client
        ]
        os.kill(pid, signal.SIGSTOP)
        send(daemon, range(count), shape=shape)
        os.kill(pid, signal.SIGCONT)
        point = recorder.stop()
    results, lost = point.results["cam/main"], point.lost["cam/main"]
    assert lost and results + lost == count and not point.complete and "lost" in caplog.text
    assert points(path, "cam/main") == [({}, results, lost)]


def test_mistakes_are_reported_at_once_in_pythons_words(daemon, path):
    with pytest.raises(rimlight.Error, match="nothing"):
        rimlight.Recorder("cam/nothing", path, at=daemon.serve)
    with pytest.raises(ValueError, match=r"end in \.h5"):
        rimlight.Recorder("cam", path.with_suffix(".tif"), at=daemon.serve)
    assert not list(path.parent.glob("*scan*"))
    path.touch()
    with pytest.raises(rimlight.Error, match="pass force=True"):
        rimlight.Recorder("cam", path, at=daemon.serve)


KILLED = """
import os, sys, numpy, rimlight
recorder = rimlight.Recorder("cam", sys.argv[1])
recorder.begin(100)
with rimlight.Producer(stream="cam") as producer:
    producer.send(numpy.ones((2, 2), "u2"))
parent = os.getpid()
if os.fork():
    os.kill(parent, 9)
os.close(1), os.close(2)
sys.stdin.read()
"""


def test_the_file_is_completed_if_python_is_killed(daemon, path):
    env = os.environ | daemon.at | {"PYTHONPATH": str(Path(rimlight.__file__).parents[1])}
    command = [sys.executable, "-c", KILLED, path]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, **pipes) as python:
        assert python.wait(TIMEOUT) == -9
        assert b"Sanitizer" not in python.stderr.read()  # it ends when the recorder does
        assert points(path, "cam/main") == [({}, 1, 0)]


def test_an_average_that_a_new_producer_has_started_again_is_kept(daemon, path):
    with rimlight.Recorder("cam/mean", path, at=daemon.serve) as recorder:
        send(daemon, range(2))
        recorder.begin(1)
        send(daemon, range(4))
        assert recorder.wait(TIMEOUT).results == {"cam/mean": 1}


def test_frames_that_are_held_up_when_a_point_is_stopped_count_as_lost(daemon, path):
    daemon.client().subscribe("cam", credit=0)
    with rimlight.Recorder("cam/stats", path, at=daemon.serve) as recorder:
        producer = rimlight.Producer(daemon.serve, "cam")
        recorder.begin(None)
        sent = send_until_held_up(daemon, producer)
        point = recorder.stop()
        assert point.results["cam/stats"] == sent - 1 and point.lost["cam/stats"] == 1
        producer.close()


def test_results_and_losses_of_one_stream_add_up_to_the_same_frames(start, path):
    daemon = scans.start_daemon(start, path.parent, "--memory", "32M")
    topics, too_many = ["cam/raw", "cam/stats"], 5000
    with camera(daemon), rimlight.Recorder(topics, path, at=daemon.serve, mode="skip") as recorder:
        recorder.begin(None)
        [pid] = {
            client["pid"] for client in daemon.status()["clients"]["list"] if "topic" in client
        }
        os.kill(pid, signal.SIGSTOP)
        last = daemon.status()["streams"][0]["last_frame"] + too_many
        daemon.wait_for(lambda status: status["streams"][0]["last_frame"] > last)
        os.kill(pid, signal.SIGCONT)
        point = recorder.stop()
    raw, stats = (point.results[topic] + point.lost[topic] for topic in topics)
    assert raw == stats >= too_many and any(point.lost.values())
