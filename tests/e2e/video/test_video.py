"""rimlight video: its command line, and the failures that end it."""

import os
import subprocess

import pytest
from harness import BIN, TESTS, noise
from videos import (
    GRAY,
    LIVE,
    PLUGINS,
    buffers,
    encode,
    gstreamer_with,
    messages_of,
    ramps,
    streaming,
)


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
