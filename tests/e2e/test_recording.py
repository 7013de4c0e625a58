"""rimlight recv -o, and replaying what it wrote."""

import json
import resource
import signal

import numpy as np
import pytest
import rimlight
from harness import TIMEOUT, finish, noise, run, running, wait_until

tifffile = pytest.importorskip("tifffile")


@pytest.fixture
def daemon(start):
    return start("--chain", "copy")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.tif"


def recording(daemon, path, *flags, **options):
    return running("rimlight", "recv", "-o", path, *flags, env=daemon.at, **options)


def send(daemon, images, **keys):
    daemon.wait_for_subscribers(1)
    with rimlight.Producer(daemon.serve) as producer:
        for image in images:
            producer.send(image, **keys)


def pages(path):
    with tifffile.TiffFile(path) as file:
        assert file.is_bigtiff
        return [
            (json.loads(page.description.partition("\n")[2]), page.asarray()) for page in file.pages
        ]


def wait_until_read(daemon, count):
    daemon.wait_for(
        lambda s: any(
            (c.get("delivered"), c.get("borrowed")) == (count, 0) for c in s["clients"]["list"]
        )
    )


def test_a_recording_keeps_every_size_type_and_header_and_replays(daemon, path):
    frames = [
        (noise((6, 8)), {"format": "BayerRG12", "meta": {"µs": 5}, "time_ns": 11, "frame": 7}),
        (noise((9, 4, 3), "uint8"), {"time_ns": 12, "frame": 8}),
        (noise((3, 3)).astype("f4"), {"meta": [1.5], "time_ns": 13, "frame": 9}),
    ]
    with recording(daemon, path, "--count", 3) as recorder:
        for image, keys in frames:
            send(daemon, [image], **keys)
        finish(recorder)
    with rimlight.Subscriber(daemon.serve, "again") as replayed:
        assert run("rimlight", "send", path, "--stream", "again", env=daemon.at).returncode == 0
        for (image, keys), (header, stored) in zip(frames, pages(path), strict=True):
            frame = replayed.read(TIMEOUT)
            assert header.items() >= (keys | {"chain": "copy"}).items()
            assert frame.header.items() >= keys.items()
            np.testing.assert_array_equal(stored, image, strict=True)
            np.testing.assert_array_equal(frame.array, image, strict=True)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_completed_frames_are_readable_however_it_ends(daemon, path, how, status):
    images = noise((20, 30, 40))
    with recording(daemon, path) as recorder:
        send(daemon, images)
        wait_until_read(daemon, 20)
        recorder.send_signal(how)
        finish(recorder, status)
    np.testing.assert_array_equal(tifffile.imread(path), images)


def test_a_kill_in_the_middle_of_writing_spoils_no_earlier_frame(daemon, path):
    with recording(daemon, path) as recorder:
        daemon.wait_for_subscribers(1)
        with running("traffic", "send", 500, 500, "uint16", 10**6, 0, "copy", env=daemon.at):
            wait_until(lambda: path.exists() and path.stat().st_size > 21 * 501_000)
            recorder.kill()
            recorder.wait()
    with tifffile.TiffFile(path) as file:
        assert [file.pages[n].asarray()[0, 0] for n in range(20)] == list(range(20))


def test_a_split_recording_has_every_frame_and_overwrites_nothing(daemon, path):
    images = noise((10, 100, 100))
    with recording(daemon, path, "--count", 10, "--split", "64K") as recorder:
        send(daemon, images)
        finish(recorder)
    parts = sorted(path.parent.glob("run-*.tif"))
    assert len(parts) == 4 and all(part.stat().st_size <= 64 << 10 for part in parts)
    np.testing.assert_array_equal([image for part in parts for _, image in pages(part)], images)
    parts[0].unlink()
    done = run("rimlight", "recv", "-o", path, "--split", "64K", env=daemon.at)
    assert done.returncode == 1 and "--force" in done.stderr
    with recording(daemon, path, "--count", 1, "--split", "64K", "--force") as recorder:
        send(daemon, images[:1])
        finish(recorder)
    assert list(path.parent.glob("run-*.tif")) == parts[:1]


@pytest.mark.parametrize("lost", [0, 1, 2])
def test_a_lost_frame_is_logged_and_fails_the_recording_wherever_it_lay(daemon, path, lost):
    with recording(daemon, path) as recorder:
        daemon.wait_for_subscribers(1)
        client = daemon.client()
        for number in range(3):
            client.process(np.zeros((4, 4), "f8" if number == lost else "u2"), frame=number)
        wait_until_read(daemon, 2)
        recorder.send_signal(signal.SIGINT)
        assert "1 frame lost" in finish(recorder, 1)[1]
    assert [header["frame"] for header, _ in pages(path)] == [n for n in range(3) if n != lost]


def test_a_full_disk_ends_it_with_a_message(daemon, path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, 70_000))

    with recording(daemon, path, preexec_fn=limit) as recorder:
        send(daemon, noise((5, 100, 100)))
        assert "make room" in finish(recorder, 1)[1]
    assert len(pages(path)) == 3


def test_ctrl_c_keeps_the_results_that_were_made_before_it(daemon, path):
    with recording(daemon, path) as recorder:
        daemon.wait_for_subscribers(1)
        recorder.send_signal(signal.SIGSTOP)
        send(daemon, noise((600, 4, 4)))
        recorder.send_signal(signal.SIGINT)
        recorder.send_signal(signal.SIGCONT)
        finish(recorder)
    assert len(pages(path)) == 600
