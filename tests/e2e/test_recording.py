"""rimlight recv -o, and replaying what it wrote."""

import json
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rimlight
from commands import recording, send
from harness import DEVICE, TIMEOUT, finish, noise, run, running, wait_until

tifffile = pytest.importorskip("tifffile")

IMAGEJ = Path("/usr/share/java/ij.jar")  # from Debian's package imagej


@pytest.fixture
def daemon(start):
    return start("--chain", "copy")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.tif"


def pages(path):
    with tifffile.TiffFile(path) as file:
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
        assert "free some space" in finish(recorder, 1)[1]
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


@pytest.mark.parametrize(
    ("name", "flags", "classic"),
    [
        ("run.tif", ["--count", 10], True),
        ("run.tif", ["--count", 200_000], True),
        ("run.tif", ["--split", "4G"], True),
        ("run.tif", ["--split", "5G", "--count", 10], True),
        ("run.tif", ["--count", 220_000], False),
        ("run.tif", ["--split", "5G"], False),
        ("run.tif", [], False),
        ("run.btf", ["--count", 10], False),
    ],
)
def test_a_recording_that_stays_under_4_gib_is_a_classic_tiff(
    daemon, tmp_path, name, flags, classic
):
    images = noise((2, 100, 100))
    with recording(daemon, tmp_path / name, *flags) as recorder:
        send(daemon, images)
        wait_until_read(daemon, 2)
        recorder.send_signal(signal.SIGINT)
        assert "warning" not in finish(recorder)[1]
    (path,) = tmp_path.iterdir()
    assert path.read_bytes()[:4] == (b"II*\0" if classic else b"II+\0")
    np.testing.assert_array_equal(tifffile.imread(path), images)


@pytest.mark.skipif(
    not (IMAGEJ.exists() and shutil.which("javac")), reason="needs ImageJ and a JDK"
)
def test_imagej_opens_a_recording(daemon, path):
    images = noise((10, 30, 40))
    with recording(daemon, path, "--count", 10) as recorder:
        send(daemon, images)
        finish(recorder)
    script = path.with_name("Show.java")
    script.write_text("""class Show { public static void main(String[] paths) {
        ij.ImageStack stack = ij.IJ.openImage(paths[0]).getStack();
        for (int n = 1; n <= stack.size(); n++)
            System.out.println(java.util.Arrays.deepToString(stack.getProcessor(n).getIntArray()));
    }}""")
    command = ["java", "-Djava.awt.headless=true", "-cp", IMAGEJ, script, path]
    shown = subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT).stdout
    columns = [json.loads(line) for line in shown.splitlines()]
    np.testing.assert_array_equal(columns, images.transpose(0, 2, 1))


@pytest.mark.parametrize("other", [noise((6, 9)), noise((6, 8), "uint8")], ids=["size", "type"])
def test_a_change_of_size_or_type_gets_one_warning(daemon, path, other):
    with recording(daemon, path, "--count", 5) as recorder:
        send(daemon, [noise((6, 8)), noise((6, 8)), other, other, noise((6, 8))])
        said = finish(recorder)[1]
    assert said.count("warning") == 1 and "frame 2 is" in said and "tifffile.imread" in said
    assert len(pages(path)) == 5


def test_run_keeps_the_numbers_times_and_meta_of_a_recording(daemon, path):
    images, plain, out = noise((3, 6, 8)), path.with_name("plain.tif"), path.with_name("out.tif")
    keys = [
        {"frame": 7, "time_ns": 11, "meta": {"µs": 5}},
        {"frame": 8, "time_ns": 12},
        {"frame": 9, "time_ns": 13, "meta": [1.5]},
    ]
    with recording(daemon, path, "--count", 3) as recorder:
        for image, said in zip(images, keys, strict=True):
            send(daemon, [image], **said)
        finish(recorder)
    tifffile.imwrite(plain, images[0])
    chain = "convert type=float32"
    done = run("rimlight", "run", "--device", DEVICE, "--chain", chain, plain, path, path, out)
    assert done.returncode == 0, done.stderr
    with tifffile.TiffFile(out) as file:
        first, *others = (page.description for page in file.pages)
    headers = [json.loads(text.partition("\n")[2]) for text in others]
    assert not first and all(header["chain"] == chain for header in headers)
    assert [{key: each[key] for key in keys[0] if key in each} for each in headers] == 2 * keys
    np.testing.assert_array_equal(tifffile.imread(out), [images[0], *images, *images])


@pytest.mark.parametrize("more", [0, 1], ids=["after its last frame", "between frames"])
def test_a_recording_that_is_deleted_fails_and_one_that_is_renamed_goes_on(daemon, path, more):
    other, renamed = path.with_name("other.tif"), path.with_name("renamed.tif")
    with recording(daemon, path) as recorder, recording(daemon, other) as second:
        daemon.wait_for_subscribers(2)
        daemon.client().process(noise((4, 4)))
        wait_until(lambda: path.exists() and other.exists())
        path.unlink()
        other.rename(renamed)
        if more:
            daemon.client().process(noise((4, 4)))
        else:
            recorder.send_signal(signal.SIGINT)
        assert "run.tif was deleted" in finish(recorder, 1)[1]
        second.send_signal(signal.SIGINT)
        finish(second)
    assert len(pages(renamed)) == 1 + more


@pytest.mark.parametrize("returns", [False, True], ids=["ends at once", "subscribes again"])
def test_a_recorder_that_is_cut_off_counts_every_absent_frame(start, path, transport, returns):
    daemon, count = start("--chain", "copy", "--stall", "200ms", "--memory", "16M"), 300
    with recording(daemon, path) as recorder:
        send(daemon, noise((1, 256, 256)))
        wait_until(path.exists)
        recorder.send_signal(signal.SIGSTOP)
        send(daemon, noise((count - 1, 256, 256)))
        assert daemon.settle(count)["clients"]["cut_off"] == 1
        if not returns:
            recorder.send_signal(signal.SIGINT)
        recorder.send_signal(signal.SIGCONT)
        if returns:
            daemon.wait_for_subscribers(1)
            recorder.send_signal(signal.SIGINT)
        said = finish(recorder, 1)[1]
    kept = len(pages(path))
    assert 0 < kept < count and f"received {kept} frames; at least {count - kept} lost" in said
