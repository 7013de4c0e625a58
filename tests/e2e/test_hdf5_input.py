"""send, run and demo read HDF5 files: recordings, and the stacks of other programs."""

import detector
import numpy as np
import pytest
import rimlight
import scans
from harness import DEVICE, TIMEOUT, finish, noise, run
from scans import h5py, recording

STACK = noise((5, 6, 8))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "stack.h5"


def copy(path, *flags):
    """Runs without any plugin for filters."""
    out, env = path.with_name("out.npy"), {"HDF5_PLUGIN_PATH": str(path.with_name("no-plugins"))}
    words = "run", "--chain", "copy", "--device", DEVICE, "--force", path, out
    return run("rimlight", *words, *flags, env=env), out


def images(path, *flags):
    done, out = copy(path, *flags)
    assert done.returncode == 0, done.stderr
    return np.load(out)


def refusal(path, *flags):
    done, _ = copy(path, *flags)
    assert done.returncode == 1 and "HDF5-DIAG" not in done.stderr
    return done.stderr


@pytest.mark.parametrize("compress", ["none", "bslz4", "deflate"])
def test_a_recording_replays_with_its_numbers_times_formats_and_meta(start, path, compress):
    daemon, narrow = scans.start_daemon(start, path.parent), STACK[:, :, :3] >> 4
    topics = "cam/stats", "cam/raw", "cam/mean"
    with recording(daemon, path, *topics, "--count", 5, "--compress", compress) as recorder:
        with rimlight.Producer(daemon.serve, "cam") as producer:
            for n, image in enumerate(narrow):
                producer.send(image, frame=7 + n, time_ns=9 + n, format="Mono12", meta={"n": n})
        finish(recorder)
    with rimlight.Subscriber(daemon.serve, "again/raw") as replayed:
        env = daemon.at | {"HDF5_PLUGIN_PATH": str(path.parent)}
        assert run("rimlight", "send", path, "--stream", "again", env=env).returncode == 0
        for n, image in enumerate(narrow):
            frame = replayed.read(TIMEOUT)
            assert (frame.frame, frame.time_ns, frame.meta) == (7 + n, 9 + n, {"n": n})
            assert frame.header["format"] == "Mono12" and np.array_equal(frame.array, image)
    mean = (narrow[:4].sum(0) + 2) // 4
    np.testing.assert_array_equal(images(path, "--dataset", "cam/mean"), mean)
    assert "/entry/cam.mean/data" in refusal(path, "--dataset", "cam/stats")
    with h5py.File(path, "r+") as file:
        file["entry"].attrs["rimlight_format"] = np.bytes_("2")
    assert "later format" in refusal(path)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (STACK.astype(">u2"), STACK),
        (STACK[0], STACK[0]),
        (noise((2, 3, 6, 8), "uint32"), noise((2, 3, 6, 8), "uint32").reshape(6, 6, 8)),
        (noise((2, 6, 8, 3), "uint8"), noise((2, 6, 8, 3), "uint8")),
        (STACK.astype("i1"), STACK.astype("i1").astype("i2")),
        (STACK.astype("f4"), STACK.astype("f4")),
    ],
    ids=["big-endian", "one image", "two scan axes", "colour", "int8", "float32"],
)
def test_an_area_detector_file_is_read(path, stored, expected):
    with h5py.File(path, "w") as file:
        file.create_dataset("entry/instrument/detector/data", data=stored, compression="gzip")
        file["entry/data/data"] = file["entry/instrument/detector/data"]
        file["entry/instrument/performance/timestamp"] = np.zeros((5, 5))
    np.testing.assert_array_equal(images(path), expected, strict=True)


def write_dectris(folder, algorithm):
    filters = {"bslz4": (32008, (0, 2)), "lz4": (32004, (0,))}[algorithm]
    with h5py.File(master := folder / "x_master.h5", "w") as file:
        file["entry/instrument/detector/detectorSpecific/pixel_mask"] = STACK[0]
        for number, part in enumerate([STACK[:2], STACK[2:4], STACK[4:]], 1):
            name = f"x_data_{number:06}.h5"
            file[f"entry/data/data_{number:06}"] = h5py.ExternalLink(name, "/entry/data/data")
            with h5py.File(folder / name, "w") as linked:
                options = {"compression": filters[0], "compression_opts": filters[1]}
                data = linked.create_dataset(
                    "entry/data/data",
                    part.shape,
                    "u2",
                    chunks=(1, 6, 8),
                    allow_unknown_filter=True,
                    **options,
                )
                for index, image in enumerate(part):
                    data.id.write_direct_chunk((index, 0, 0), detector.pack(image, algorithm))
    return master


@pytest.mark.parametrize("algorithm", ["bslz4", "lz4"])
def test_a_dectris_master_file_gives_the_images_of_its_linked_files(tmp_path, algorithm):
    (folder := tmp_path / "run").mkdir()
    master = write_dectris(folder, algorithm)
    np.testing.assert_array_equal(images(folder), STACK)
    (folder / "x_data_000003.h5").unlink()
    done, out = copy(master)
    assert done.returncode == 1 and "x_data_000003.h5, which cannot be opened" in done.stderr
    np.testing.assert_array_equal(np.load(out), STACK[:4])


def test_a_virtual_dataset_is_read_and_a_missing_source_is_not_taken_for_zeros(path):
    layout = h5py.VirtualLayout(STACK.shape, STACK.dtype)
    for number, image in enumerate(STACK):
        with h5py.File(path.with_stem(f"part{number}"), "w") as file:
            file["image"] = image
        layout[number] = h5py.VirtualSource(f"part{number}.h5", "image", image.shape)
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("entry/data/data", layout)
    np.testing.assert_array_equal(images(path), STACK)
    path.with_stem("part3").unlink()
    assert "part3.h5, which cannot be opened" in refusal(path)


def test_the_only_stack_is_found_and_among_several_the_user_chooses(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("run 1/frames", data=STACK, chunks=(3, 2, 5), compression="gzip")
        file["dark"], file["times"], file["wide"] = STACK[0], [1, 2], np.zeros((2, 2))
        file["names"] = np.full((2, 2, 2), b"x")
    np.testing.assert_array_equal(images(path), STACK)
    with h5py.File(path, "r+") as file:
        file["run 2/frames"], file["empty"] = STACK + 1, STACK[:0]
    assert "/run 1/frames, /run 2/frames" in refusal(path)
    np.testing.assert_array_equal(images(path, "--dataset", "/run 2/frames"), STACK + 1)
    for name, cause in {
        "run 3/frames": "no images at run 3/frames",
        "times": "fewer than two axes",
        "wide": "convert it to float32",
        "names": "does not hold numbers",
        "empty": "is empty",
    }.items():
        assert cause in refusal(path, "--dataset", name)


@pytest.mark.parametrize(
    ("number", "cause"),
    [
        (32001, "Blosc (32001), which is not installed; install the Debian package hdf5-filter-"),
        (32015, "Zstandard (32015), which is not installed; run `pip install hdf5plugin`"),
    ],
)
def test_a_missing_filter_is_named_with_its_package(path, number, cause):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (2, 4, 4), "u1", compression=number, allow_unknown_filter=True)
    assert cause in refusal(path)


def test_a_damaged_or_oversized_file_is_refused(path, tmp_path):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (2, 30000, 30000), "u2", chunks=(1, 100, 100))
    assert "exceeds the limit" in refusal(path)
    path.write_bytes(path.read_bytes()[:500])
    assert "truncated or damaged" in refusal(path)
    master = write_dectris(tmp_path, "bslz4")
    with h5py.File(tmp_path / "x_data_000001.h5", "r+") as file:
        file["entry/data/data"].id.write_direct_chunk(
            (0, 0, 0), detector.pack(STACK[0], "bslz4")[:-3]
        )
    assert "truncated or damaged" in refusal(master)


def test_a_folder_of_other_images_leaves_out_its_hdf5_files(path, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    np.save(folder / "a.npy", STACK)
    with h5py.File(folder / "results.h5", "w") as file:
        file["x"] = STACK + 1
    np.testing.assert_array_equal(images(folder), STACK)
    assert "has no datasets" in refusal(folder / "a.npy", "--dataset", "x")


def test_demo_streams_a_named_dataset(path):
    with h5py.File(path, "w") as file:
        file["a"], file["b"] = STACK, noise((2, 24, 40))
    flags = "--dataset", "b", "--device", DEVICE, "--duration", "0.2s"
    done = run("rimlight", "demo", path, *flags, cwd=path.parent)
    assert done.returncode == 0 and "40x24" in done.stdout + done.stderr, done.stderr


def test_a_chunk_that_claims_to_be_smaller_than_it_is_is_refused(path):
    with h5py.File(path, "w") as file:
        options = {"chunks": (2048, 2048), "compression": 32004, "allow_unknown_filter": True}
        data = file.create_dataset("x", (2048, 2048), "u2", **options)
        data.id.write_direct_chunk((0, 0), detector.pack(STACK[0], "lz4"))
    assert "damaged" in refusal(path)


def test_a_linked_stack_and_the_default_plot_are_found(path):
    with h5py.File(path.with_stem("other"), "w") as file:
        file["x"] = STACK
    with h5py.File(path, "w", userblock_size=512) as file:
        file["frames"], file["mask"] = h5py.ExternalLink("other.h5", "x"), STACK[0]
    np.testing.assert_array_equal(images(path), STACK)
    path.with_stem("other").unlink()
    assert "/frames leads to a file that cannot be opened" in refusal(path)
    with h5py.File(path, "w") as file:
        file["scan/plot/dark"], file["scan/plot/counts"] = STACK, STACK + 1
        file.attrs["default"], file["scan"].attrs["default"] = "scan", "plot"
        file["scan/plot"].attrs["signal"] = "counts"
    np.testing.assert_array_equal(images(path), STACK + 1)
