"""Measures HDF5 recording beside plain writes and h5py, and checks the files.

Usage: RIMLIGHT_BIN=build/bin tests/lab/run --python bench_scan.py [FOLDER]

rimlight's rates are for the whole path: the producer and the daemon run on the same cores as the
recorder. The peers write frames that are already in their memory.
The first figure ends when the file is closed, and the second after fsync.
"""

import logging
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import rimlight
from harness import BIN, TIMEOUT, Daemon, finish, running
from scans import recording

ROUNDS, SOURCES = 3, 8
os.environ["PATH"] = f"{BIN}:{os.environ['PATH']}"


def frame_of(shape):
    """A beam on a background, with shot noise."""
    y, x = np.meshgrid(*(np.linspace(-3, 3, side) for side in shape), indexing="ij")
    return np.random.default_rng(0).poisson(100 + 3000 * np.exp(-x * x - y * y)).astype("u2")


def timed(write, path, image, count):
    began = write(path, image, count)
    cached = count / (time.monotonic() - began)
    with open(path, "rb") as file:
        os.fsync(file.fileno())
    synced = count / (time.monotonic() - began)
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            assert len(data := file["entry/data/data"]) == count
            assert all(np.array_equal(data[n, 4:], image[4:]) for n in (0, count // 2, -1))
    size = path.stat().st_size / count / image.nbytes
    path.unlink()
    return cached, synced, size


def plain(path, image, count):
    sources, began = [image.copy() for _ in range(SOURCES)], time.monotonic()
    with open(path, "wb", buffering=0) as file:
        for number in range(count):
            file.write(sources[number % SOURCES])
    return began


def with_h5py(path, image, count):
    sources, began = [image.copy() for _ in range(SOURCES)], time.monotonic()
    with h5py.File(path, "w", libver="latest", rdcc_nbytes=0) as file:
        options = {"chunks": (1, *image.shape), **hdf5plugin.Bitshuffle(cname="lz4")}
        data = file.create_dataset("entry/data/data", (count, *image.shape), "u2", **options)
        for number in range(count):
            data[number] = sources[number % SOURCES]
    return began


def producer(daemon, image, count, fps=0):
    image.tofile(source := daemon.folder / "source")
    size = *image.shape[::-1], image.dtype
    return running("traffic", "send", *size, count, fps, "stamp", source, env=daemon.at)


def with_rimlight(daemon, compress):
    def write(path, image, count):
        flags = "--count", count, "--compress", compress
        with recording(daemon, path, *flags) as recorder, producer(daemon, image, count):
            finish(recorder)
        with h5py.File(path) as file:
            first_arrival = file["entry/default.main/received_ns"][0] / 1e9
        return time.monotonic() - (time.time() - first_arrival)

    return write


def compare(daemon, folder, shape, compress, peer):
    image = frame_of(shape)
    count = (1 << 30) // image.nbytes
    ways = (with_rimlight(daemon, compress), "a.h5"), (peer, "b" if peer is plain else "b.h5")
    rounds = [
        [timed(way, folder / name, image, count) for way, name in ways] for _ in range(ROUNDS)
    ]
    ours, theirs = np.max(rounds, 0)
    print(f"{shape[1]}x{shape[0]}, {compress}:")
    for name, (cached, synced, size) in ("rimlight", ours), (peer.__name__, theirs):
        print(f"  {name}: {cached:,.0f} and {synced:,.0f} frames/s, {size:.0%} of the size")
    print(f"  {ours[0] / theirs[0]:.2f}x and {ours[1] / theirs[1]:.2f}x")


def resident_mib(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def measure_memory(daemon, folder):
    topics, sizes = ["default/main", "default/stats"], []
    with rimlight.Recorder(topics, folder / "c.h5", at=daemon.serve, compress="bslz4") as recorder:
        for number in range(10):
            recorder.begin(20_000, {"number": number})
            [pid] = {c["pid"] for c in daemon.status()["clients"]["list"] if "topic" in c}
            began = time.monotonic()
            with producer(daemon, frame_of((32, 32)), 20_000):
                assert recorder.wait(TIMEOUT).complete
            sizes.append(f"{resident_mib(pid):.1f}")
        rate, starts = 20_000 / (time.monotonic() - began), []
        logging.disable()  # these points have no results
        for _ in range(100):
            began = time.monotonic()
            recorder.begin(None)
            starts.append(1000 * (time.monotonic() - began))
            recorder.stop()
    print(f"MiB after each 20,000 frames of two topics: {' '.join(sizes)}; {rate:,.0f} frames/s")
    print(f"Starting a point: median {np.median(starts):.1f} ms, at most {max(starts):.1f} ms")


with (
    tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as name,
    Daemon("--chain", "copy", quiet=True) as daemon,
):
    for shape in (1552, 1480), (256, 256):
        compare(daemon, Path(name), shape, "none", plain)
        compare(daemon, Path(name), shape, "bslz4", with_h5py)
    rimlight.add(daemon.serve, "stats", "stats")
    measure_memory(daemon, Path(name))
