"""rimlight video, on live pipelines and an RTSP camera on loopback. tests/system has V4L2."""

import time
from itertools import pairwise

import numpy as np
from harness import wait_until
from rtsp_camera import RtspCamera
from videos import LIVE, arrays, messages_of


def test_a_live_frame_has_its_time_of_capture_however_late_it_is_sent(video):
    began = time.time_ns()
    [frame] = video(f"{LIVE} ! identity sleep-time=300000").read(2)[1:]
    assert began < frame.time_ns <= frame.header["received_ns"] - 280_000_000


def test_frames_that_a_live_source_has_numbered_and_lost_leave_gaps(video):
    source = video(f"{LIVE} ! identity drop-probability=0.3 ! appsink drop=true")
    frames = source.read(40)
    source.finish(1, interrupt=True)
    steps = [(b.frame - a.frame, b.meta["pts_ns"] - a.meta["pts_ns"]) for a, b in pairwise(frames)]
    assert all(count * 10_000_000 == span for count, span in steps) and max(steps)[0] > 1


def test_an_interrupt_is_the_normal_end_of_a_live_source(video):
    source = video(LIVE.replace("100/1", "1/1"))
    source.read(1)
    source.finish(0, interrupt=True)


def test_an_absent_device_is_waited_for_also_in_a_pipeline(video):
    sources = [video("/dev/video-absent"), video("v4l2src device=/dev/video-absent")]
    for source in sources:
        source.wait_for_line("waiting for the source")
        log = source.finish(1, interrupt=True)
        assert "/dev/video-absent" in log and "stopped while waiting" in log


def is_one_of(frame, images):
    return any(np.array_equal(frame.array, image) for image in images)


def test_an_rtsp_camera_is_waited_for_with_one_line_each_time(video, images):
    path = "/a!b,c;d=%41?e='f'&g"
    with RtspCamera(images[:5], path, login="me:s3cr@t") as camera:
        source = video(f"rtsp://me:s3cr%40t@{camera.host}{path}")
        other = video(LIVE.replace("100/1", "10/1"))
        source.wait_for_line("waiting for the source")
        camera.frames_max = 5  # these fit in the queue, so a busy machine drops none
        camera.login = "not:yet"
        camera.listen()
        wait_until(lambda: camera.connections >= 2)
        camera.login = "me:s3cr@t"
        before = source.read(5)
        assert [frame.frame for frame in before] == list(range(5))
        np.testing.assert_array_equal(arrays(before), images[:5])

        camera.is_on = False
        source.wait_for_line("waiting for the source")
        connections = camera.connections
        wait_until(lambda: camera.connections >= connections + 2)
        camera.images, camera.is_on = images[5:10, :16], True
        after = source.read_until(lambda frame: frame.array.shape == (16, 32, 3))
        assert after.frame > before[-1].frame and after.lost_before == 1
        assert is_one_of(after, camera.images) and after.time_ns > before[-1].time_ns
        log = source.finish(1, interrupt=True)
    assert log.count("waiting for the source") == 2 and "me:***@" in log and "s3cr" not in log
    assert "waiting" not in other.finish(None, interrupt=True)


def test_an_rtsp_camera_that_falls_silent_is_connected_again(video, images):
    with RtspCamera(images).listen() as camera:
        camera.frames_max = 5  # these fit in the queue, so only the interruption leaves a gap
        source = video(f"rtsp://{camera.host}/live", "--timeout", "1s")
        source.read(1)
        source.wait_for_line("has sent no frame for 1 s")
        source.read_until(lambda frame: frame.lost_before)
        assert camera.connections > 1


def test_no_message_shows_a_password(daemon, images):
    with RtspCamera(images, login="me:right").listen() as camera:
        address = f"rtsp://me:s3cr3t@{camera.host}/live"
        for status, arguments, cause in [
            (1, [address], "check the user name and the password"),
            (1, [f"rtspsrc protocols=tcp location={address}"], "check the user name"),
            (2, [f"rtspsrc latency={address}"], "could not set property"),
            (1, ["rtspscr user-pw=s3cr3t"], "No such file"),
            (2, ["rtps://me:a/b s3cr3t@x@host"], "is not like rtsp://"),
            (2, [f"rtsp://me:s3cr3t@s3cr3t@{camera.host}"], "write @ as %40"),
            (2, ["cam1", address], "name one source"),
        ]:
            log = messages_of(daemon, status, *arguments)
            assert cause in log and "s3cr3t" not in log
