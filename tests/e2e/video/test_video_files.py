"""rimlight video, on files."""

import re
import signal
import subprocess
import time
from contextlib import suppress
from itertools import pairwise

import cv2
import pytest
import rimlight
from commands import assert_same
from harness import TIMEOUT, wait_until
from videos import LIVE, arrays, assert_near, encode, messages_of, ramps, streaming, whole


def test_a_file_with_sound_is_sent_whole_with_its_times(video, movie, images, transport):
    began = time.time_ns()
    frames = whole(video(movie), 100)
    assert_same(arrays(frames), images)
    assert [frame.meta for frame in frames] == [{"pts_ns": n * 40_000_000} for n in range(100)]
    [origin] = {frame.time_ns - frame.meta["pts_ns"] for frame in frames}
    assert began < origin < time.time_ns()


def test_compressed_files_give_what_opencv_reads(video, tmp_path):
    avi = tmp_path / "a.avi"
    writer = cv2.VideoWriter(
        str(avi), cv2.CAP_FFMPEG, cv2.VideoWriter_fourcc(*"MJPG"), 25, (64, 48)
    )
    for image in ramps(20):
        writer.write(image)
    writer.release()
    for path in avi, encode(tmp_path / "b.mkv", ramps(20), "vp8enc target-bitrate=2000000"):
        reader = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
        expected = [reader.read()[1][..., ::-1] for _ in range(20)]
        assert_near(arrays(whole(video(path), 20)), expected, 6)


def test_a_stalled_reader_costs_a_file_nothing_and_a_live_source_counted_gaps(video, daemon):
    big = "video/x-raw,format=GRAY8,width=1024,height=1024"
    live = video(f"videotestsrc is-live=true pattern=black ! {big},framerate=100/1")
    file = video(f"videotestsrc num-buffers=400 pattern=black ! {big}")
    first = live.read(1) + file.read(1)
    streams = {frame.header["stream"] for frame in first}
    daemon.wait_for(
        lambda status: all(s["idle_s"] > 0.3 for s in status["streams"] if s["name"] in streams)
    )
    assert file.process.poll() is None
    after_gap = live.read_until(lambda frame: frame.lost_before)
    assert after_gap.frame - first[0].frame == round(
        (after_gap.meta["pts_ns"] - first[0].meta["pts_ns"]) / 1e7
    )
    assert re.search(r"[1-9]\d* missing", live.finish(1, interrupt=True))
    assert [file.frames.read(TIMEOUT).frame for _ in range(399)] == list(range(1, 400))
    file.finish()


def test_a_damaged_frame_leaves_a_gap(video, tmp_path):
    for number, image in enumerate(ramps(5)):
        cv2.imwrite(f"{tmp_path}/{number}.jpg", image)
    for damaged in tmp_path / "2.jpg", tmp_path / "4.jpg":
        damaged.write_bytes(damaged.read_bytes().replace(b"\xff\xc0", b"\xff\xc5"))
    source = video(f"multifilesrc location={tmp_path}/%d.jpg caps=image/jpeg,framerate=25/1")
    assert [frame.frame for frame in source.read(3)] == [0, 1, 3]
    assert "2 missing" in source.finish(1)


@pytest.mark.parametrize("muxer", ["avimux", "matroskamux", "qtmux faststart=true"])
def test_a_file_that_is_cut_off_is_sent_as_far_as_it_goes_and_fails(daemon, tmp_path, muxer):
    data = encode(path := tmp_path / "cut", ramps(20), "jpegenc", muxer=muxer).read_bytes()
    path.write_bytes(data + b"appended by another program")
    assert "sent 20 frames" in messages_of(daemon, 0, path)
    path.write_bytes(data[:-2000])
    log = messages_of(daemon, 1, path, "--loop")
    assert re.search(r"sent 1\d frames.*cut is cut off: at least 2,000 more bytes", log, re.S)


def test_a_file_may_be_a_pipe(video, movie, images):
    with subprocess.Popen(["cat", movie], stdout=subprocess.PIPE) as writer:
        assert_same(arrays(whole(video("/dev/stdin", stdin=writer.stdout), 100)), images)


def test_a_loop_goes_on_in_number_and_time_up_to_the_count(video, movie, images):
    frames = whole(video(movie, "--loop", "--count", 230), 230)
    assert_same(arrays(frames), [*images, *images, *images[:30]])
    assert all(a.time_ns + 40_000_000 <= b.time_ns for a, b in pairwise(frames))


def test_fps_holds_a_file_back_until_the_duration_or_an_interrupt_ends_it(video, movie):
    timed, interrupted = (
        video(movie, "--fps", 0.001, "--duration", "1s"),
        video(movie, "--fps", 0.001),
    )
    interrupted.read(1)
    log = interrupted.finish(1, interrupt=True)
    assert "sent 1 frame;" in log and "interrupted before the end" in log
    assert not re.search(r"sent \d+ frames", timed.finish())


@pytest.mark.parametrize("name", ["a \"b\" 'c' ! %41 #d \udcff.mkv", "videotestsrc ! fakesink"])
def test_a_file_name_stays_a_name(video, movie, images, tmp_path, name):
    (tmp_path / name).symlink_to(movie)
    source = video(name, "--count", 2, cwd=tmp_path, errors="replace")
    assert_same(arrays(whole(source, 2)), images[:2])


def test_a_file_is_sent_whole_across_a_restart_of_the_daemon(start, movie, images, tmp_path):
    at = f"ipc://{tmp_path}/serve"
    first = start("--chain", "copy", serve=at)
    with (
        streaming(at, movie, "--loop", "--count", 300, "--fps", 200) as source,
        streaming(at, LIVE) as live,
    ):
        stream = source.read(1)[0].header["stream"]
        source.process.send_signal(signal.SIGSTOP)
        live.read(1)
        first.kill()
        second = start("--chain", "copy", serve=at)
        assert live.read_until(lambda frame: frame.restarted).frame > 0
        live.finish(None, interrupt=True)

        def subscribers():
            with suppress(rimlight.Error):  # reading makes it connect again
                source.frames.read(0)
            clients = second.status()["clients"]["list"]
            return [client for client in clients if stream in client.get("topic", "")]

        wait_until(subscribers)
        source.process.send_signal(signal.SIGCONT)
        frames = [source.read_until(lambda frame: frame.restarted)]
        frames += source.read(299 - frames[0].frame)
        assert_same(arrays(frames), [*images, *images, *images][frames[0].frame :])
        assert "sent 300 frames; 0 lost by the daemon; 0 missing" in source.finish()
