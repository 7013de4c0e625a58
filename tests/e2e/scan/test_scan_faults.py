"""An HDF5 recording while it is written, after a crash, and on a full disk."""

import resource
import subprocess
import sys

import pytest
import rimlight
from harness import BIN, TIMEOUT, environment, finish, run, running, wait_until
from scans import assert_images, h5py, image_of, points, read, recording, send

FOLLOWER = """
import sys, h5py
with h5py.File(sys.argv[1], "r", swmr=True) as file:
    raw, stats = file["entry/cam.raw"], file["entry/cam.stats"]
    datasets = raw["frame"], stats["frame"], raw["data"], stats["sum"], raw["point"]
    done = 0
    while done < int(sys.argv[2]):
        for dataset in datasets:
            dataset.refresh()
        count = min(len(datasets[0]), len(datasets[1]))
        images, sums, points = (dataset[done:count] for dataset in datasets[2:])
        assert images.sum((1, 2)).tolist() == sums.tolist() and len(sums) == count - done
        assert points.tolist() == [b"{}"] * len(sums)
        done = count
"""


def stored(path):
    with h5py.File(path, "r", swmr=True) as file:
        return len(file["entry/cam.raw/frame"])


@pytest.mark.parametrize("compress", ["none", "bslz4"])
def test_a_reader_follows_the_file_and_sees_only_whole_results(daemon, path, compress):
    flags = "--pattern", "--size", "64x48", "--stream", "cam", "--fps", 1000
    with (
        recording(daemon, path, "cam/raw", "cam/stats", "--compress", compress),
        running("rimlight", "send", *flags, env=daemon.at),
    ):
        wait_until(path.exists)
        subprocess.run([sys.executable, "-c", FOLLOWER, path, "1500"], check=True, timeout=TIMEOUT)


def test_after_kill_9_the_file_can_be_read_replayed_repaired_and_continued(daemon, path):
    both = "cam/raw", "cam/spots", "--append"
    with recording(daemon, path, *both) as recorder:
        send(daemon, range(20))
        wait_until(lambda: path.exists() and stored(path) == 20)  # with no further frame
        second = run("rimlight", "recv", "-o", path, *both, env=daemon.at)
        assert second.returncode == 1 and "another program is writing" in second.stderr
        send(daemon, range(20, 400))
        recorder.kill()
        recorder.wait()
    count = stored(path)
    assert_images(read(path, "cam/raw", swmr=True))
    assert f"sent {count} frames" in run("rimlight", "send", path, env=daemon.at).stderr
    assert "h5clear" in run("rimlight", "recv", "-o", path, *both, env=daemon.at).stderr
    subprocess.run(["h5clear", "-s", "--increment=0", path], check=True)
    with h5py.File(path, "r+") as file:  # as if it had been killed between its two flushes
        for topic in "cam.raw", "cam.spots":
            file["entry"][topic]["frame"].resize((15,))
    with recording(daemon, path, *both, "--count", 2) as recorder:
        send(daemon, [400, 401])
        finish(recorder)
    raw, spots, numbers = read(path, "cam/raw"), read(path, "cam/spots"), [*range(15), 400, 401]
    assert raw["frame"].tolist() == [header["frame"] for header in raw["headers"]] == numbers
    assert_images(raw)
    assert len(raw["data"]) == 17
    assert spots["area"].sum() == sum((image_of(n) > 60000).sum() for n in numbers)


def send_until_it_ends(daemon, recorder):
    with rimlight.Producer(daemon.serve, "cam") as producer:
        for number in range(1000):
            if recorder.poll() is not None:
                return
            producer.send(image_of(number, (256, 256)))


@pytest.mark.parametrize("compress", ["none", "deflate"])
def test_a_full_disk_leaves_a_complete_file(daemon, path, compress):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("it needs the right to make namespaces")
    (disk := path.with_name("disk")).mkdir()
    script = (
        'mount -t tmpfs -o size=6m none "$0" && "$@"; status=$?; cp "$0"/* "$0/.."; exit $status'
    )
    prefix = "unshare", "-rm", "sh", "-c", script, disk
    words = "cam/raw", "cam/stats", "--compress", compress
    with recording(daemon, disk / path.name, *words, prefix=prefix) as recorder:
        send_until_it_ends(daemon, recorder)
        messages = finish(recorder, 1)[1]
    raw = read(path, "cam/raw")
    assert "No space left" in messages and f"received {len(raw['frame'])} frames" in messages
    assert points(path, "cam/stats") == [({}, len(raw["frame"]), 0)] and len(raw["frame"]) > 30
    assert_images(raw, (256, 256))


def test_after_a_failed_write_the_file_is_as_after_a_crash(daemon, path):
    with recording(daemon, path, "cam/raw") as recorder:
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))
        send(daemon, range(10), shape=(256, 256))
        wait_until(lambda: path.exists() and stored(path) == 10)
        send_until_it_ends(daemon, recorder)
        assert "File too large" in finish(recorder, 1)[1]
    raw = read(path, "cam/raw", swmr=True)
    assert len(raw["frame"]) >= 10
    assert_images(raw, (256, 256))


def test_deleting_the_file_ends_the_recording(daemon, path):
    with recording(daemon, path, "cam/raw") as recorder:
        send(daemon, [0])
        wait_until(path.exists)
        path.unlink()
        send(daemon, [1])
        assert "was deleted" in finish(recorder, 1)[1]


def test_hdf5_stays_out_of_the_daemon_and_the_libraries():
    for program in BIN / "rimlightd", *BIN.parent.glob("lib/librimlight*.so"):
        assert "hdf5" not in subprocess.check_output(["ldd", program], text=True, env=environment())
    assert "hdf5" in subprocess.check_output(["ldd", BIN / "rimlight"], text=True)


def test_a_file_whose_writer_was_killed_outside_swmr_mode_names_the_cure(path):
    script = (
        "import h5py, os; (f := h5py.File('scan.h5', 'w', libver='latest')).flush(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=path.parent)
    assert "h5clear" in run("rimlight", "run", path, path.with_suffix(".npy")).stderr
