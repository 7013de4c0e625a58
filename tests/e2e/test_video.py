"""rimlight video, on files, pipelines and an RTSP camera on loopback. tests/system has V4L2."""

import os
import re
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
import rimlight
from commands import assert_same
from harness import BIN, SANITIZER_REPORT, TESTS, TIMEOUT, Daemon, noise, run, running, wait_until
from rtsp_camera import RtspCamera

pytestmark = pytest.mark.skipif(not (BIN / "rimlight-video").exists(), reason="it was not built")

PLUGINS = """app audiotestsrc avi coreelements isomp4 jpeg matroska multifile playback rawparse rtp
    rtpmanager rtsp typefindfunctions udp video4linux2 videoconvertscale videotestsrc vorbis vpx"""
GRAY = "video/x-raw,format=GRAY8,width=32,height=24"
LIVE = f"videotestsrc is-live=true ! {GRAY},framerate=100/1"


def gstreamer_with(folder, plugins):
    """The environment of a GStreamer that has only these plugins, whatever else is installed."""
    query = ["pkg-config", "--variable=pluginsdir", "gstreamer-1.0"]
    installed = Path(subprocess.check_output(query, text=True).strip())
    for name in plugins:
        (folder / f"libgst{name}.so").symlink_to(installed / f"libgst{name}.so")
    return {"GST_PLUGIN_SYSTEM_PATH": str(folder), "GST_REGISTRY": str(folder / "registry")}


@pytest.fixture(scope="module", autouse=True)
def gstreamer(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in gstreamer_with(tmp_path_factory.mktemp("gst"), PLUGINS.split()).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="module")
def daemon():
    """All tests share it, and each has streams of its own."""
    with Daemon("--chain", "copy") as daemon:
        yield daemon


CHECKED = {
    # GLib has no frame pointers, so tests/lsan.supp needs the slower way to find a leak's caller.
    "ASAN_OPTIONS": "fast_unwind_on_malloc=0:malloc_context_size=4",
    # ThreadSanitizer cannot see GLib's locks, so every buffer from GStreamer looks like a race.
    "TSAN_OPTIONS": "report_bugs=0",
    "G_SLICE": "always-malloc",
    "G_DEBUG": "fatal-criticals",
}


class Video:
    """A running `rimlight video`, and a subscriber of its stream."""

    def __init__(self, process, frames):
        self.process, self.frames, self.log = process, frames, ""

    def read(self, count):
        return [self.frames.read(TIMEOUT) for _ in range(count)]

    def read_until(self, holds):
        return wait_until(lambda: self.frames.read(TIMEOUT), holds)

    def wait_for_line(self, text):
        while text not in (line := self.process.stderr.readline()):
            self.log += line
            assert line, self.log
        self.log += line

    def finish(self, status=0, interrupt=False):
        """With `status` None, a live source may have lost frames on a busy machine."""
        if interrupt:
            self.frames.close()
            self.process.send_signal(signal.SIGINT)
        self.process.wait(TIMEOUT)
        self.log += self.process.stderr.read()
        status = int("frames were lost" in self.log) if status is None else status
        assert self.process.returncode == status and not SANITIZER_REPORT.search(self.log), self.log
        return self.log


@contextmanager
def streaming(at, *arguments, **options):
    stream = f"s{time.monotonic_ns()}"
    command = ["rimlight", "video", "--at", at, "--stream", stream, *arguments]
    with (
        rimlight.Subscriber(at, stream) as frames,
        running(*command, env=CHECKED, **options) as process,
    ):
        yield Video(process, frames)


@pytest.fixture
def video(daemon):
    with ExitStack() as stack:
        yield lambda *words, **keys: stack.enter_context(streaming(daemon.serve, *words, **keys))


def whole(video, count):
    """The frames of a source that must give exactly this many, and lose none."""
    frames = video.read(count)
    assert f"sent {count} frame" in video.finish()
    assert [frame.frame for frame in frames] == list(range(count))
    return frames


def arrays(frames):
    return [frame.array for frame in frames]


def messages_of(daemon, status, *arguments, env=None, **options):
    done = run("rimlight", "video", *arguments, env=CHECKED | daemon.at | (env or {}), **options)
    assert done.returncode == status and not done.stdout, done.stderr
    return done.stderr


def buffers(path, frames, caps):
    """A pipeline that gives each array as one buffer with these caps."""
    path.write_bytes(b"".join(frame.tobytes() for frame in frames))
    return f"filesrc location={path} blocksize={frames[0].nbytes} ! {caps},framerate=25/1"


def encode(path, images, encoder, sound="", muxer="matroskamux"):
    """Writes RGB images into a video file at 25 frames a second."""
    _, height, width, _ = images.shape
    images.tofile(raw := path.with_suffix(".raw"))
    pipeline = f"""filesrc location={raw} ! rawvideoparse format=rgb width={width} height={height}
        ! videoconvert ! {encoder} ! queue ! {muxer} name=mux ! filesink location={path}"""
    pipeline += f" audiotestsrc num-buffers=200 ! {sound} ! queue ! mux." if sound else ""
    subprocess.run(["gst-launch-1.0", "-q", *pipeline.split()], check=True, timeout=TIMEOUT)
    return path


@pytest.fixture(scope="module")
def images():
    return noise((100, 24, 32, 3), "uint8")


@pytest.fixture(scope="module")
def movie(tmp_path_factory, images):
    path = tmp_path_factory.mktemp("movie") / "movie.mkv"
    return encode(path, images, "video/x-raw,format=BGR", sound="vorbisenc")


def ramps(count, height=48, width=64):
    """Smooth RGB images that all differ, and that lossy codecs keep well."""
    n, y, x = np.mgrid[:count, :height, :width]
    return np.stack([40 + 2 * x, 200 - 2 * y, 30 + 9 * n], axis=-1).astype("uint8")


def assert_near(results, expected, tolerance):
    assert np.shape(results) == np.shape(expected)
    assert np.abs(np.array(results, float) - expected).max() <= tolerance


# Formats


def test_gray_bayer_and_rgb_are_sent_as_they_come_with_their_padding(video, tmp_path):
    rgb, bgr = np.s_[..., :3], np.s_[..., 2::-1]
    cases = [
        ("x-raw,format=GRAY8", "u1", 1, ..., "Mono8"),
        ("x-raw,format=GRAY16_LE", "<u2", 1, ..., "Mono16"),
        ("x-raw,format=GRAY16_BE", ">u2", 1, ..., "Mono16"),
        ("x-raw,format=RGB", "u1", 3, rgb, "RGB8"),
        ("x-raw,format=BGR", "u1", 3, bgr, "BGR8"),
        ("x-raw,format=RGBA", "u1", 4, rgb, "RGBa8"),
        ("x-raw,format=BGRx", "u1", 4, bgr, "BGRa8"),
        ("x-raw,format=BGRA64_BE", ">u2", 4, bgr, "BGRa16"),
        ("x-bayer,format=rggb", "u1", 1, ..., "BayerRG8"),
        ("x-bayer,format=grbg", "u1", 1, ..., "BayerGR8"),
        ("x-bayer,format=gbrg", "u1", 1, ..., "BayerGB8"),
        ("x-bayer,format=bggr16be", ">u2", 1, ..., "BayerBG16"),
    ]
    sources = []
    for number, (caps, dtype, channels, to_rgb, name) in enumerate(cases):
        pixels = noise((2, 6, 7, channels), np.dtype(dtype).name).squeeze()
        rows = pixels.astype(dtype).reshape(2, 6, -1).view("u1")
        padded = np.pad(rows, [(0, 0), (0, 0), (0, -rows.shape[2] % 4)])
        pipeline = buffers(tmp_path / str(number), padded, f"video/{caps},width=7,height=6")
        sources.append((video(pipeline), pixels[to_rgb], name))
    for source, expected, name in sources:
        frames = whole(source, 2)
        assert_same(arrays(frames), expected)
        assert f"sent as {name}\n" in source.log
        assert expected.ndim == 4 or frames[0].header["format"] == name


@pytest.mark.parametrize(
    ("name", "code", "colorimetry", "warning"),
    [("YUY2", 0, "1:4:0:0", ""), ("UYVY", 1, "bt601", "black is 16")],
)
def test_422_is_sent_as_it_comes_and_a_limited_range_is_named(
    video, tmp_path, name, code, colorimetry, warning
):
    data = noise((2, 6, 8, 2), "uint8")
    caps = f"video/x-raw,format={name},width=8,height=6,colorimetry={colorimetry}"
    source = video(buffers(tmp_path / "raw", data, caps))
    luma, chroma = data[..., code], data[..., 1 - code]
    planes = np.stack([luma, chroma[..., 1::2].repeat(2, -1), chroma[..., ::2].repeat(2, -1)], -1)
    expected = [cv2.cvtColor(image, cv2.COLOR_YCrCb2RGB) for image in planes]
    assert_near(arrays(whole(source, 2)), expected, 1)
    assert warning in source.log and ("not full-range" in source.log) == bool(warning)


@pytest.mark.parametrize(("name", "channels"), [("gray8", 1), ("xrgb", 4)])
def test_a_buffers_own_stride_and_offset_are_used(video, tmp_path, name, channels):
    data = noise((3, 7, 16, channels), "uint8")
    data.tofile(tmp_path / "raw")
    row = 16 * channels
    source = video(
        f"filesrc location={tmp_path}/raw ! rawvideoparse format={name} width=5 height=6 "
        f"plane-strides=<{row}> plane-offsets=<{row}> frame-size={7 * row}"
    )
    assert_same(arrays(whole(source, 3)), data[:, 1:, :5, -3:].squeeze())


def test_a_mosaic_may_have_any_padding_or_none(video, tmp_path):
    for stride in 7, 16:
        data = noise((2, 6, stride), "uint8")
        caps = "video/x-bayer,format=rggb,width=7,height=6"
        assert_same(arrays(whole(video(buffers(tmp_path / "raw", data, caps)), 2)), data[..., :7])


def test_other_formats_are_converted_with_their_colour_and_depth(video, tmp_path):
    def converted(frame, caps, name):
        source = video(buffers(tmp_path / "raw", [frame], f"video/x-raw,{caps}"))
        [result] = arrays(whole(source, 1))
        assert f"converted to {name}\n" in source.log
        return result

    i420 = cv2.cvtColor(ramps(1)[0], cv2.COLOR_RGB2YUV_I420)
    result = converted(i420, "format=I420,width=64,height=48,colorimetry=bt601", "RGB8")
    assert_near(result, cv2.cvtColor(i420, cv2.COLOR_YUV2RGB_I420), 6)

    gbr = noise((3, 6, 8)) >> 4
    result = converted(gbr, "format=GBR_12LE,width=8,height=6", "RGBa16")
    assert_same([result >> 4], [np.stack([gbr[2], gbr[0], gbr[1]], -1)])

    gray = noise((6, 4, 3)) >> 6
    words = (gray.astype("<u4") << [0, 10, 20]).sum(-1).astype("<u4")
    result = converted(words, "format=GRAY10_LE32,width=12,height=6", "Mono16")
    assert_same([result >> 6], [gray.reshape(6, 12)])

    odd = np.tile(np.uint8([81, 90, 81, 240]), (6, 4))  # red
    result = converted(odd, "format=YUY2,width=7,height=6,colorimetry=bt601", "RGB8")
    assert_near(result, np.tile([255, 0, 0], (6, 7, 1)), 3)


def test_jpeg_frames_are_decoded_and_may_change_their_size(video, tmp_path):
    expected = []
    for number, image in enumerate([*ramps(2), *ramps(2, 32, 48)]):
        cv2.imwrite(path := f"{tmp_path}/{number}.jpg", image[..., ::-1])
        expected.append(cv2.imread(path)[..., ::-1])
    source = video(f"multifilesrc location={tmp_path}/%d.jpg caps=image/jpeg,framerate=25/1")
    for result, image in zip(arrays(whole(source, 4)), expected, strict=True):
        assert_near(result, image, 6)
    assert re.findall(r"streaming (\w+)", source.log) == ["64x48", "48x32"]


# Files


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


# Live sources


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
        camera.login = "not:yet"
        camera.listen()
        wait_until(lambda: camera.connections >= 2)
        camera.login = "me:s3cr@t"
        before = source.read(10)
        assert before[0].frame == 0 and all(is_one_of(frame, images[:5]) for frame in before)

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
        source = video(f"rtsp://{camera.host}/live", "--timeout", "1s")
        source.read(1)
        camera.is_silent = True
        source.wait_for_line("has sent no frame for 1 s")
        camera.is_silent = False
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


# Refusals


@pytest.mark.parametrize(
    ("status", "arguments", "cause"),
    [
        (1, ["holiday ! day=2.mp4"], "holiday ! day=2.mp4: No such file"),
        (1, ["gst-launch-1.0 videotestsrc ! queue"], "must begin with a source element"),
        (1, ["queue 2.mp4"], "queue 2.mp4: No such file"),
        (1, ["/dev/shm/absent.mp4"], "absent.mp4: No such file"),
        (1, [__file__], "check that it is a complete video file"),
        (1, ["audiotestsrc"], "holds no video"),
        (1, ["filesrc location=absent.avi"], 'No such file "absent.avi"'),
        (1, ["videotestsrc num-buffers=0", "--loop"], "ended without a frame"),
        (1, [f"filesrc location={__file__} blocksize=9 ! {GRAY},framerate=1/1"], "whole frame"),
        (1, ["/dev/null"], "does not capture video"),
        (2, [TESTS], "is a folder"),
        (2, ["videotestsrc ! fakesink"], "without a sink"),
        (2, ["videotestsrc colour=red"], 'no property "colour"'),
        (2, ["videotestsrc", "--size", "8x8"], "only for a device"),
        (2, ["rtsp://127.0.0.1/live", "--fps", 5], "set the rate in the camera"),
        (2, [LIVE, "--fps", 5], "not for a live pipeline"),
        (2, [], "name one source"),
    ],
)
def test_a_source_that_cannot_work_is_refused_with_its_cause(daemon, status, arguments, cause):
    assert cause in messages_of(daemon, status, *arguments)


def test_a_daemon_that_stays_away_ends_the_command(start):
    daemon = start("--chain", "copy")
    with streaming(daemon.serve, LIVE, "--timeout", "2s") as source:
        source.read(1)
        daemon.kill()
        assert "waiting 2 s for it to return" in source.finish(1)


def test_a_missing_plugin_is_named_with_its_package_but_sound_needs_none(daemon, movie, tmp_path):
    compressed = encode(tmp_path / "vp8.mkv", ramps(2), "vp8enc", sound="vorbisenc")
    (folder := tmp_path / "plugins").mkdir()
    few = gstreamer_with(folder, {*PLUGINS.split()} - {"vpx", "vorbis", "rtsp"})
    h264 = buffers(tmp_path / "h264", noise((1, 99)), "video/x-h264")
    for source, name, package in [
        (compressed, "video/x-vp8", "gstreamer1.0-plugins-good"),
        (h264, "video/x-h264", "gstreamer1.0-libav gstreamer1.0-plugins-bad"),
        ("rtsp://127.0.0.1/live", "rtspsrc", "gstreamer1.0-plugins-good"),
        ("libcamerasrc ! videoconvert", "libcamerasrc", "gstreamer1.0-libcamera"),
    ]:
        cure = f'"{name}"; install it with `sudo apt install {package}`'
        assert cure in messages_of(daemon, 1, source, env=few)
    assert "sent 100 frames" in messages_of(daemon, 0, movie, env=few)


def test_the_shell_completes_the_command_and_its_options():
    script = f"""source {TESTS.parent}/packaging/rimlight.bash
        COMP_WORDS=(rimlight vi) COMP_CWORD=1; _rimlight rimlight; echo "${{COMPREPLY[@]}}"
        COMP_WORDS=(rimlight video --lo) COMP_CWORD=2; _rimlight rimlight; echo "${{COMPREPLY[@]}}"
    """
    env = {"PATH": f"{BIN}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=env) == b"video\n--loop\n"
