"""Measures the running daemon: its rate beside another service's, its idle load and its memory."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import zmq
from harness import BIN, TIMEOUT, Daemon, Result, frame_parts
from report import Row
from workloads import MAIN

WINDOW = 8  # frames in flight, few enough that no service has to drop any
SECONDS, ROUNDS = 1, 3
STREAMS = 4
TOGETHER = threading.Barrier(STREAMS)
KEEP_MEMORY = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(512 << 20),
}


@contextmanager
def peer_service(*command):
    with tempfile.TemporaryDirectory() as folder:
        addresses = [f"ipc://{folder}/{name}" for name in ("ingest", "publish")]
        paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
        process = subprocess.Popen([*command, *addresses], env=os.environ | KEEP_MEMORY | paths)
        try:
            yield addresses
        finally:
            process.kill()
            process.wait()


def rate(ingest, publish, image, expected, stream=None):
    with (
        zmq.Context(2) as context,
        context.socket(zmq.PUSH) as push,
        context.socket(zmq.SUB) as sub,
    ):
        push.affinity, sub.affinity, push.linger, sub.rcvtimeo = 1, 2, 0, 1000 * TIMEOUT
        sub.subscribe(f"{stream}/" if stream else "")
        sub.connect(publish)
        push.connect(ingest)
        parts = [f"{stream}/".encode()] * bool(stream) + frame_parts(image)
        while not sub.poll(500):
            push.send_multipart(parts)
        while sub.poll(500):
            sub.recv_multipart()
        if stream:
            TOGETHER.wait(TIMEOUT)
        start, count = time.monotonic(), 0
        for _ in range(WINDOW):
            push.send_multipart(parts, copy=False)
        while time.monotonic() < start + SECONDS:
            sub.recv_multipart(copy=False)
            push.send_multipart(parts, copy=False)
            count += 1
        for _ in range(WINDOW):
            last = sub.recv_multipart(copy=False)
        seconds = time.monotonic() - start
        np.testing.assert_array_equal(Result.parse(*last[-2:]).image, expected)
        return (count + WINDOW) / seconds


def joint_rate(*service):
    def one(number):
        time.sleep(0.05 * number)  # libzmq puts peers that connect together on one thread
        return rate(*service, f"cam{number}")

    with ThreadPoolExecutor(STREAMS) as pool:
        return sum(pool.map(one, range(STREAMS)))


def opencv_service():
    return peer_service(sys.executable, Path(__file__).with_name("opencv_service.py"))


@contextmanager
def daemon_and_relay(image, expected, *flags):
    """Yields the arguments of `rate` for the daemon and for a relay, and their I/O thread count."""
    with Daemon("--chain", MAIN.chain, *flags, quiet=True) as daemon:
        threads = daemon.status()["io_threads"]
        with peer_service(BIN / "relay", str(threads)) as relay:
            yield (daemon.ingest, daemon.publish, image, expected), (*relay, image, image), threads


def best_rates(measure, *services):
    return np.max([[measure(*service) for service in services] for _ in range(ROUNDS)], 0)


def joint_row(on_gpu, *flags):
    image = MAIN.frame()
    with daemon_and_relay(image, MAIN.expected(image), *flags) as (*services, threads):
        ours, bare = best_rates(joint_rate, *services)
    return Row(
        f"Four streams over ipc, `--io-threads {threads}`" + ("" if flags else " (the default)"),
        f"{ours:,.0f} frames/s",
        f"a bare libzmq relay, {bare:,.0f} frames/s",
        f"{ours / bare:.0%}",
        *(("90%", ours >= 0.9 * bare) if on_gpu else ()),
    )


def rate_rows(on_gpu):
    yield joint_row(on_gpu)
    if on_gpu:  # with fewer threads, some cores stay idle
        yield joint_row(on_gpu, "--io-threads", 2)
    image = MAIN.frame()
    expected = MAIN.expected(image)
    with daemon_and_relay(image, expected) as (*services, _), opencv_service() as python:
        ours, bare, theirs = best_rates(rate, *services, (*python, image, expected))
    measure = "Process to process over ipc", f"{ours:,.0f} frames/s"
    target = ("90%", ours >= 0.9 * bare) if on_gpu else ()
    yield Row(*measure, f"a bare libzmq relay, {bare:,.0f} frames/s", f"{ours / bare:.0%}", *target)
    target = () if on_gpu else ("2x", ours >= 2 * theirs)
    yield Row(
        *measure, f"pyzmq and OpenCV, {theirs:,.0f} frames/s", f"{ours / theirs:.2f}x", *target
    )


def health_rows():
    image, frames, idle_s = MAIN.frame(), 1000, 5
    with Daemon("--chain", MAIN.chain, quiet=True) as daemon:
        for _ in range(5):
            daemon.subscriber(rcvhwm=1)
        reader, pusher, sizes = daemon.subscriber(), daemon.pusher(), []
        for number in range(frames):
            pusher.send(image)
            assert reader.receive().header["seq"] == number
            sizes.append(daemon.resident_bytes() >> 20)
        time.sleep(2)  # the daemon first returns its free slots to the system, which is not idling
        before = daemon.cpu_seconds()
        time.sleep(idle_s)
        idle = (daemon.cpu_seconds() - before) / idle_s
    early, late = sizes[frames // 5], sizes[-1]
    yield Row("Idle, with subscribers", f"{idle:.1%} of a core", "", "", "under 1%", idle < 0.01)
    yield Row(
        "Memory, five subscribers stalled",
        f"{early} MiB after {frames // 5} frames, {late} MiB after {frames:,}",
        "",
        f"a sixth got all {frames:,}",
        "flat",
        late <= 1.05 * early,
    )
