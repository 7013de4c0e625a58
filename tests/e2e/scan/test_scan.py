"""rimlight recv -o FILE.h5: what the file holds, and appending to it."""

import hashlib
import json
import signal

import numpy as np
import pytest
import rimlight
import scans
from harness import TIMEOUT, finish, noise, run, wait_until
from scans import assert_images, h5py, image_of, points, read, recording, send


def record(daemon, path, numbers, *words, status=0, **keys):
    with recording(daemon, path, "--count", len(numbers), *words) as recorder:
        send(daemon, numbers, **keys)
        return finish(recorder, status)[1]


def test_images_and_tables_go_into_one_nexus_file(daemon, path, transport):
    topics = "cam/stats", "cam/raw", "cam/spots", "cam/main"
    record(daemon, path, range(5), *topics, "--point", '{ "motor": 1.5 }', time_ns=77)
    stats, raw, spots, _ = (read(path, topic) for topic in topics)
    assert_images(raw)
    for found in stats, raw, spots:
        assert found["frame"].tolist() == [0, 1, 2, 3, 4] and found["time_ns"].tolist() == [77] * 5
        assert found["point"].tolist() == [b'{"motor":1.5}'] * 5
        assert found["point_motor"].tolist() == [1.5] * 5 and found["revision"].tolist() == [1] * 5
    assert stats["sum"].tolist() == [image_of(n).sum() for n in range(5)]
    assert stats["rows"].tolist() == [1] * 5 and len(set(spots["rows"])) > 1
    for number, (first, rows) in enumerate(zip(spots["first_row"], spots["rows"], strict=True)):
        assert spots["area"][first : first + rows].sum() == (image_of(number) > 60000).sum()
    assert points(path, "cam/spots") == [({"motor": 1.5}, 5, 0)]
    with h5py.File(path) as file:
        entry = file["entry"]
        assert entry["data/data"] == entry["instrument/detector/data"] == entry["cam.raw/data"]
        assert entry["cam.stats"].attrs["NX_class"] == b"NXdata"
        units = [entry[name].attrs.get("units") for name in ("cam.stats/x", "cam.spots/x")]
        assert units == [b"um", b"px"] and "units" not in entry["cam.stats/sum"].attrs
        file.visititems(lambda _, item: np.testing.assert_(getattr(item, "dtype", "") != "O"))


def test_meta_is_kept_whole_and_its_numbers_can_be_plotted(daemon, path):
    metas = [
        {"exposure": 5, "name": "µ\n=1+1", "clock": 2**64 - 1},
        None,
        {"stage": {"x": -0.5}, "stage_x": True, "a/b": [1, 2], "long": list(range(17))},
        {f"k{i}": i for i in range(200)} | {"text": "x" * 60000},
        7,
    ]
    with recording(daemon, path, "cam/raw", "--count", 5) as recorder:
        for number, meta in enumerate(metas):
            send(daemon, [number], meta=meta)
        finish(recorder)
    found, nan = read(path, "cam/raw"), np.nan
    assert [header.get("meta") for header in found["headers"]] == metas
    np.testing.assert_array_equal(found["meta_exposure"], [5, nan, nan, nan, nan])
    np.testing.assert_array_equal(found["meta_stage_x"], [nan, nan, -0.5, nan, nan])
    assert (found["meta_stage_x_2"][2], found["meta_a_1b_1"][2]) == (1, 2)
    names = [name for name in found if name.startswith("meta")]
    assert len(names) == 128 and not any("long" in name for name in names)


def test_the_file_has_each_revisions_chain_and_the_hashes_of_its_calibrations(daemon, path):
    tifffile = pytest.importorskip("tifffile")
    tifffile.imwrite(dark := path.with_name("dark.tif"), np.ones((6, 8), "f4"))
    with recording(daemon, path, "cam", "--count", 4) as recorder:
        send(daemon, [0, 1])
        rimlight.set(daemon.serve, "main", "flatfield dark=dark type=uint16")
        send(daemon, [2, 3])
        finish(recorder)
    record(daemon, path, [4], "cam", "--append")
    found = read(path, "cam/main")
    first, second = found["revisions"]
    assert found["revision"].tolist() == [1, 1, 2, 2, 2] and first["chain"] == "copy"
    assert (second["revision"], second["chain"]) == (2, "flatfield dark=dark type=uint16")
    [file] = second["files"]
    assert (file["name"], file["sha256"]) == ("dark", hashlib.sha256(dark.read_bytes()).hexdigest())


def test_losses_are_in_the_file_and_in_the_exit_status(daemon, path):
    assert "3 results lost" in record(daemon, path, [0, 1, 5], "cam/raw", status=1)
    assert read(path, "cam/raw")["lost_before"].tolist() == [0, 0, 3]
    assert points(path, "cam/raw") == [({}, 3, 3)]


def test_a_loss_after_a_topics_last_result_is_counted(daemon, path):
    rimlight.add(daemon.serve, "part", "crop x=4 width=4")
    with recording(daemon, path, "cam/stats", "cam/part", "--count", 3) as recorder:
        client = daemon.client()
        for width in 8, 8, 3:
            client.process(noise((6, width)), stream="cam")
        finish(recorder, 1)
    assert points(path, "cam/stats") == [({}, 3, 0)] and points(path, "cam/part") == [({}, 2, 1)]


def test_a_change_of_shape_or_columns_starts_the_next_file_for_all_topics(daemon, path):
    path.with_name("scan-0003.h5").write_text("another file")
    with recording(daemon, path, "cam/stats", "cam/raw", "--count", 6) as recorder:
        send(daemon, [0, 1])
        send(daemon, [2, 3], shape=(4, 4))
        rimlight.set(daemon.serve, "stats", "profile")
        send(daemon, [4, 5], shape=(4, 4))
        assert "cam/raw now gives 4x4 uint16 images" in finish(recorder)[1]
    for name, first in ("scan", 0), ("scan-0002", 2), ("scan-0004", 4):
        raw, table = (read(path.with_stem(name), topic) for topic in ("cam/raw", "cam/stats"))
        assert raw["frame"].tolist() == table["frame"].tolist() == [first, first + 1]
        assert_images(raw, (4, 4) if first else (6, 8))
        assert ("position" in table) == (first == 4)
        assert points(path.with_stem(name), "cam/raw") == [({}, 2, 0)]


def test_split_limits_the_size_of_a_file(daemon, path):
    record(daemon, path, range(8), "cam/raw", "--split", "2M", shape=(512, 512))
    parts = sorted(path.parent.glob("scan-*.h5"))
    assert len(parts) > 2 and all(part.stat().st_size <= 2 << 20 for part in parts)
    assert [n for part in parts for n in read(part, "cam/raw")["frame"]] == list(range(8))


@pytest.mark.parametrize("compress", ["bslz4", "deflate"])
def test_compressed_images_of_every_type_read_back_with_the_real_filters(start, path, compress):
    daemon = start("--chain", "copy")
    images = [
        noise((101, 83), "uint8") >> 5,
        noise((3, 1), "uint8"),
        noise((50, 70, 3)) >> 12,
        noise((300, 301)),
        (noise((64, 65), "uint32") >> 28).astype("f4"),
    ]
    with recording(daemon, path, "cam/raw", "--count", 60, "--compress", compress) as recorder:
        with rimlight.Producer(daemon.serve, "cam") as producer:
            for image in images:
                for shift in range(12):
                    producer.send(np.roll(image, shift))
        finish(recorder)
    for part, image in enumerate(images, 1):
        with h5py.File(path.with_stem(f"scan-{part:04}") if part > 1 else path) as file:
            data = file["entry/data/data"]
            assert data.dtype == image.dtype
            np.testing.assert_array_equal(data, [np.roll(image, shift) for shift in range(12)])
            assert part != 3 or data.id.get_storage_size() < data.nbytes / 2


def test_appending_adds_points_while_another_program_has_the_file_open(daemon, path):
    flags = "--append", "--compress", "BSLZ4", "--point", '{"x": 1}'
    record(daemon, path, [0, 1], "cam/raw", "cam/spots", *flags)
    with h5py.File(path, "r"):
        record(daemon, path, [2], "cam/spots", "cam/raw", "--append", "--point", '{"y":3,"x":2}')
    raw, spots = read(path, "cam/raw"), read(path, "cam/spots")
    assert_images(raw)
    assert raw["point_x"].tolist() == [1, 1, 2] and [h["frame"] for h in raw["headers"]] == [
        0,
        1,
        2,
    ]
    np.testing.assert_array_equal(raw["point_y"], [np.nan, np.nan, 3])
    assert spots["area"].sum() == sum((image_of(n) > 60000).sum() for n in range(3))
    assert points(path, "cam/raw") == [({"x": 1}, 2, 0), ({"y": 3, "x": 2}, 1, 0)]


def test_appending_what_does_not_fit_is_refused_and_changes_nothing(daemon, path):
    def refusal(*words):
        done = run("rimlight", "recv", "-o", path, "--count", 1, *words, env=daemon.at)
        assert done.returncode == 1
        return done.stderr

    record(daemon, path, [0], "cam/stats", "cam/raw")
    both, before = (
        ("cam/stats", "cam/raw", "--append"),
        (path.read_bytes(), path.stat().st_mtime_ns),
    )
    assert "exists" in refusal("cam/stats", "cam/raw")
    assert "its topics are cam/raw cam/stats" in refusal("cam/raw", "--append")
    assert "its compression is none" in refusal(*both, "--compress", "deflate")
    assert "holds 8x6 uint16" in record(daemon, path, [1], *both, shape=(4, 4), status=1)
    rimlight.set(daemon.serve, "stats", "stats pixel=2mm")
    assert "tables in mm" in record(daemon, path, [2], *both, status=1)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before

    rimlight.set(daemon.serve, "stats", "stats pixel=2um")
    with h5py.File(path, "r+") as file:
        del file["entry/cam.raw/time_ns"]
    before = path.read_bytes()
    assert "time_ns" in record(daemon, path, [3], *both, status=1) and path.read_bytes() == before
    with h5py.File(path, "w") as file:
        file["entry/data"] = [1]
    assert "not a recording of rimlight" in refusal(*both)
    path.write_text("notes")
    assert "not an HDF5 file" in refusal(*both) and path.read_text() == "notes"
    assert [file.name for file in path.parent.glob("*scan*")] == ["scan.h5"]


def test_force_replaces_a_file_only_once_there_is_a_result(daemon, path):
    path.write_text("old")
    with recording(daemon, path, "cam", "--force") as recorder:
        recorder.send_signal(signal.SIGINT)
        assert "nothing was written" in finish(recorder, 1)[1]
    assert path.read_text() == "old" and not list(path.parent.glob(".*"))
    record(daemon, path, [0], "cam", "--force")
    assert_images(read(path, "cam/main"))


def test_a_removed_topic_ends_the_recording_and_the_file_is_complete(daemon, path):
    with recording(daemon, path, "cam/raw", "cam/stats") as recorder:
        send(daemon, range(3))
        rimlight.remove(daemon.serve, "stats", timeout=TIMEOUT)
        assert "removed" in finish(recorder, 1)[1]
    assert points(path, "cam/raw") == points(path, "cam/stats") == [({}, 3, 0)]


def test_a_recording_goes_on_after_the_daemon_restarts(start, daemon, path):
    with recording(daemon, path, "cam/raw", "cam/stats", "--count", 4) as recorder:
        send(daemon, [0, 1])
        daemon.stop()
        second = scans.start_daemon(start, path.parent, serve=daemon.serve)
        second.wait_for_subscribers(2)
        send(second, [2, 3])
        assert "restarted" in finish(recorder)[1]
    stats = read(path, "cam/stats")
    assert stats["frame"].tolist() == read(path, "cam/raw")["frame"].tolist() == [0, 1, 2, 3]
    assert len({revision["instance"] for revision in stats["revisions"]}) == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["a", "b", "-o", "x.tif"], "only an HDF5 file takes several"),
        (["--append", "-o", "x.csv"], "need an HDF5 file"),
        (["a", "a/main", "-o", "x.h5"], "would be stored as a.main"),
        (["a.b/c", "a/b.c", "-o", "x.h5"], "would be stored as a.b.c"),
        ([*map(str, range(17)), "-o", "x.h5"], "at most 16 topics"),
        (["--point", "{motor: 1}", "-o", "x.h5"], "not valid JSON"),
        (["--point", json.dumps("x" * 1023), "-o", "x.H5"], "limit of 1 KiB"),
        (["--compress", "bslz", "-o", "x.nxs"], 'did you mean "bslz4"'),
        (["--append", "--force", "-o", "x.h5"], "give only one"),
        (["--latest", "-o", "x.h5"], "--skip"),
    ],
)
def test_a_wrong_command_line_is_explained(tmp_path, words, cause):
    done = run("rimlight", "recv", *words, "--at", f"ipc://{tmp_path}/none", cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr and not list(tmp_path.iterdir())


def test_the_first_image_topic_is_linked_even_if_its_first_image_comes_late(daemon, path):
    with recording(daemon, path, "cam/mean", "cam/raw", "--count", 1) as recorder:
        send(daemon, [0])
        wait_until(path.exists)
        path.rename(path := path.with_stem("renamed"))
        send(daemon, [1, 2, 3])
        finish(recorder)
    with h5py.File(path) as file:
        assert file["entry/data/data"] == file["entry/cam.mean/data"]
        assert "target" not in file["entry/cam.raw/data"].attrs


def test_appending_is_refused_for_a_topic_whose_result_comes_second(daemon, path):
    for shape, status in ((6, 8), 0), ((4, 4), 1):
        before = path.exists() and path.read_bytes()
        with recording(daemon, path, "a/raw", "b/raw", "--append", "--count", 2) as recorder:
            client = daemon.client()
            client.process(image_of(0), stream="a")
            client.process(image_of(0, shape), stream="b")
            client.process(image_of(0), stream="a")
            finish(recorder, status)
    assert path.read_bytes() == before and len(list(path.parent.glob("*.h5"))) == 1


def test_a_topic_without_a_result_is_a_failure(daemon, path):
    assert "cma/raw gave no result" in record(daemon, path, [0], "cam/raw", "cma/raw", status=1)


def test_force_leaves_numbered_files_alone_and_a_folder_replays_in_order(daemon, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    (other := folder / "scan-0002.h5").write_text("another file")
    with recording(daemon, folder / "scan.h5", "cam", "--force", "--count", 2) as recorder:
        send(daemon, [0])
        send(daemon, [1], shape=(4, 4))
        assert "are not replaced" in finish(recorder)[1]
    assert other.read_text() == "another file"
    other.unlink()
    with rimlight.Subscriber(daemon.serve, "again") as replayed:
        run("rimlight", "send", folder, "--stream", "again", env=daemon.at)
        assert [replayed.read(TIMEOUT).frame for _ in range(2)] == [0, 1]


@pytest.mark.parametrize(("second_point", "warnings"), [([2, 3], 0), ([7, 9], 1)])
def test_a_replay_points_out_gaps_between_points_once(daemon, path, second_point, warnings):
    for numbers in [0, 1], second_point:
        with recording(daemon, path, "cam/raw", "--append", "--count", 2) as recorder:
            send(daemon, numbers)
            recorder.communicate(timeout=TIMEOUT)
    done = run("rimlight", "send", path, "--stream", "again", env=daemon.at)
    assert done.returncode == 0 and done.stderr.count("frame-step = any") == warnings
    assert ("from 1 to 7" in done.stderr) == bool(warnings)
