"""Runs `rimlight video`, and makes its sources."""

import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rimlight
from harness import SANITIZER_REPORT, TIMEOUT, run, running, wait_until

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


def ramps(count, height=48, width=64):
    """Smooth RGB images that all differ, and that lossy codecs keep well."""
    n, y, x = np.mgrid[:count, :height, :width]
    return np.stack([40 + 2 * x, 200 - 2 * y, 30 + 9 * n], axis=-1).astype("uint8")


def assert_near(results, expected, tolerance):
    assert np.shape(results) == np.shape(expected)
    assert np.abs(np.array(results, float) - expected).max() <= tolerance
