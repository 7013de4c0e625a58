"""Clients that have no file descriptor or address space to spare when a pool arrives."""

import gc
import resource
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import rimlight
from harness import TIMEOUT, finish, running, wait_until

IMAGE = np.full((8, 8), 1234, "uint16")


@contextmanager
def free_descriptors(count):
    """Lowers this process's limit so that it can open only so many more."""
    gc.collect()  # or garbage could free some later
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    free = [n for n in range(1024) if not Path(f"/proc/self/fd/{n}").is_symlink()]
    resource.setrlimit(resource.RLIMIT_NOFILE, (free[count] if count else 3, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def resubscribe(daemon, subscriber, subscribers):
    def look():
        with pytest.raises(rimlight.Timeout):
            subscriber.read(0.01)
        clients = daemon.status()["clients"]["list"]
        return sum("topic" in c and c["transport"] == "zeromq" for c in clients) == subscribers

    wait_until(look)


@pytest.mark.parametrize("free", [0, 1])  # Python's mmap needs a second one
def test_a_python_subscriber_is_told_and_then_reads_the_right_pixels(start, free):
    daemon = start("--chain", "copy")
    other = daemon.client().subscribe()
    with rimlight.Subscriber(daemon.serve, timeout=TIMEOUT) as subscriber:
        assert subscriber.is_local
        other.process(IMAGE)
        with free_descriptors(free), pytest.raises(rimlight.CutOff, match="ulimit -n"):
            subscriber.read(TIMEOUT)
        resubscribe(daemon, subscriber, 2)
        other.process(IMAGE)
        frame = subscriber.read(TIMEOUT)
        assert np.array_equal(frame.array, IMAGE) and frame.lost_before == 1
    assert all(np.array_equal(other.receive().image, IMAGE) for _ in range(2))


def test_a_python_producer_is_told_and_then_sends_the_right_pixels(start):
    daemon = start("--chain", "copy")
    reader = daemon.client().subscribe()
    with rimlight.Producer(daemon.serve, timeout=TIMEOUT) as producer:
        with free_descriptors(0), pytest.raises(rimlight.Error, match="ulimit -n"):
            producer.send(IMAGE, timeout=TIMEOUT)
        producer.send(IMAGE, timeout=TIMEOUT)
    assert np.array_equal(reader.receive().image, IMAGE)


def test_a_c_subscriber_reports_the_cause(start):
    daemon = start("--chain", "copy")
    env = daemon.at | {"ASAN_OPTIONS": "detect_leaks=0"}  # the leak check needs descriptors
    with running("rimlight", "recv", "default", env=env) as recv:
        daemon.wait_for_subscribers(1)
        resource.prlimit(recv.pid, resource.RLIMIT_NOFILE, (3, 3))
        daemon.client().process(IMAGE)
        assert "Too many open files; check `ulimit -n`" in finish(recv, 1)[1]


def test_a_c_subscriber_that_cannot_map_a_pool_goes_on_over_zeromq(start):
    daemon = start("--chain", "copy")
    producer = daemon.client()

    def transports():
        return [c["transport"] for c in daemon.status()["clients"]["list"] if "topic" in c]

    with running("rimlight", "recv", "default", "--count", 1, env=daemon.at) as recv:
        wait_until(lambda: transports() == ["local"])
        pages = int(Path(f"/proc/{recv.pid}/statm").read_text().split()[0])
        limit = pages * resource.getpagesize() + (56 << 20)
        resource.prlimit(recv.pid, resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
        producer.process(np.zeros((8192, 8192), "uint8"))
        wait_until(lambda: transports() == ["zeromq"])
        resource.prlimit(recv.pid, resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        producer.process(IMAGE)
        assert "1 frame lost" in finish(recv, 1)[1]
