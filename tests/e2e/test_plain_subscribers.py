"""Plain subscribers that stall or read slowly, beside one that keeps up.

The healthy subscriber reads each result before the next frame is sent, or a whole burst fits into
its share of the memory, so no test depends on the speed of the machine.
"""

import json
import os
import resource
import signal
import socket
import sys
from contextlib import ExitStack

import numpy as np
import pytest
import zmq
from harness import Subscriber, noise, run, running, wait_until

MEMORY = 16 << 20
IMAGE = noise((512, 1024))  # 1 MiB, so that plain subscribers may hold seven
READER = """
import sys, zmq
sub = zmq.Context().socket(zmq.SUB)
sub.subscribe("")
sub.connect(sys.argv[1])
while True:
    if b'"stream":"last"' in sub.recv_multipart()[1]:
        break
"""


@pytest.fixture
def start_small(start):
    return lambda *flags, **options: start("--chain", "copy", "--memory", MEMORY, *flags, **options)


@pytest.fixture
def stall(start):
    """Adds subscribers with very short queues. They close first, so the exit is quick."""
    with ExitStack() as stack:

        def add(daemon, prefix="", **options):
            subscriber = daemon.subscriber(prefix, rcvhwm=1, rcvbuf=4096, **options)
            stack.enter_context(subscriber.socket)
            return subscriber

        yield add


class Healthy:
    """A subscriber that must get every frame that `relay` sends."""

    def __init__(self, daemon, prefix="", **options):
        self.daemon, self.producer = daemon, daemon.client()
        self.subscriber = daemon.subscriber(prefix, **options)
        self.count = 0

    def relay(self, count=1, image=IMAGE, **keys):
        for _ in range(count):
            assert self.producer.process(image, **keys)["outcome"] == "processed"
            result = self.subscriber.receive()
            assert result.header["seq"] == self.count
            assert np.array_equal(result.image, image)
            self.count += 1

    def relay_until(self, key, value=1):
        wait_until(lambda: self.relay() or self.daemon.status()["publish"][key] >= value)


def descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def test_stopped_processes_are_disconnected_by_name_and_come_back(start_small):
    daemon = start_small()
    healthy, stopped = Healthy(daemon), []
    with ExitStack() as stack:
        for _ in range(3):
            stopped.append(
                stack.enter_context(running(sys.executable, "-c", READER, daemon.publish))
            )
        daemon.wait_for(lambda status: status["publish"]["subscriptions"] == 4)
        for process in stopped:
            process.send_signal(signal.SIGSTOP)
            healthy.relay(3)
        healthy.relay_until("cut_off")
        assert any(f"disconnected the subscriber with pid {p.pid} " in daemon.log for p in stopped)
        for process in stopped:
            process.send_signal(signal.SIGCONT)

        def have_all_read_again():
            healthy.producer.process(noise((2, 2)), stream="last")
            return all(process.poll() == 0 for process in stopped)

        wait_until(have_all_read_again)


@pytest.mark.parametrize(
    ("transport", "overflow"), [("ipc", "wait"), ("tcp", "drop"), ("curve", "wait")]
)
def test_many_that_stall_in_turn_cost_a_healthy_one_nothing(
    start_small, stall, tmp_path, transport, overflow
):
    flags, options = ["--overflow", overflow], {}
    address = f"ipc://{tmp_path}/out" if transport == "ipc" else "tcp://127.0.0.1:*"
    if transport == "curve":
        for name in "daemon", "client":
            assert run("rimlight", "keygen", tmp_path / name).returncode == 0
        flags += [f"--secret-key={tmp_path}/daemon.key", f"--client-key={tmp_path}/client.pub"]
        files = {"serverkey": "daemon.pub", "publickey": "client.pub", "secretkey": "client.key"}
        for option, name in files.items():
            options[f"curve_{option}"] = (tmp_path / name).read_bytes().split()[1]
        address += "?curve=on"
    daemon = start_small(*flags, publish=address)
    options["address"] = daemon.status()["endpoints"]["publish"][0]
    healthy = Healthy(daemon, **options)
    if transport == "curve":
        keyless = daemon.connect(zmq.SUB, options["address"], subscribe=b"")
    for _ in range(12):
        stall(daemon, **options)
        healthy.relay(2)
    healthy.relay_until("cut_off", 5)
    status = daemon.status()
    assert status["memory"]["pool_bytes"] <= MEMORY and status["publish"]["dropped"]
    assert transport != "curve" or not keyless.poll(0)


def test_an_endpoint_that_connects_disconnects_its_stalled_peer_and_connects_again(
    start_small, stall, tmp_path
):
    address = f"ipc://{tmp_path}/viewer"
    with zmq.Context() as context, context.socket(zmq.SUB) as viewer:
        viewer.rcvhwm, viewer.linger = 1, 0
        viewer.subscribe("")
        viewer.bind(address)
        daemon = start_small(f"--publish=pub+connect:{address}")
        wait_until(lambda: viewer.poll(1) or daemon.status()["publish"]["subscriptions"])
        healthy = Healthy(daemon)
        healthy.relay_until("forced")
        stall(daemon)  # its backlog needs the memory that the viewer holds
        healthy.relay_until("cut_off")
        assert f"disconnected the subscriber on pub+connect:{address}" in daemon.log
        first_new = healthy.count

        def has_new_result():
            healthy.relay()
            return viewer.poll(10) and Subscriber(viewer).receive().header["seq"] >= first_new

        wait_until(has_new_result)


def test_a_stalled_subscriber_gives_up_its_backlog_before_the_memory_is_used_up(start, stall):
    daemon, image = start("--chain", "copy"), noise((4, 4))
    stalled, healthy = stall(daemon), Healthy(daemon)
    healthy.relay(90)  # more than a sixteenth of the default memory
    wait_until(lambda: healthy.relay(1, image) or daemon.status()["publish"]["forced"])
    healthy.relay(20)
    status = daemon.status()
    assert status["memory"]["held_bytes"] <= 18 * IMAGE.nbytes and status["publish"]["skipped"] > 20
    assert not status["publish"]["dropped"] and not status["publish"]["cut_off"]
    assert stalled.receive().header["seq"] == 0


def test_a_slow_reader_misses_results_and_the_status_counts_each(start_small, stall):
    daemon = start_small()
    healthy, slow, numbers = Healthy(daemon), stall(daemon), []
    for _ in range(12):
        healthy.relay(4)
        numbers.append(slow.receive().header["seq"])
    while numbers[-1] < healthy.count - 1:
        if slow.socket.poll(200):
            numbers.append(slow.receive().header["seq"])
        else:
            healthy.relay()
    counts = daemon.status()["publish"]
    assert numbers == sorted(set(numbers)) and not counts["cut_off"]
    assert counts["dropped"] + counts["skipped"] == healthy.count - len(numbers) > 0
    assert "misses results until it keeps up" in daemon.log


@pytest.mark.parametrize("overflow", ["wait", "drop"])
def test_bursts_of_small_frames_arrive_whole_beside_stalled_subscribers(
    start_small, stall, overflow
):
    daemon = start_small("--overflow", overflow)
    healthy, pusher, image = daemon.subscriber(), daemon.pusher(), noise((32, 64))
    for burst in range(40):
        if burst % 4 == 0:
            stall(daemon)
        for _ in range(40):  # fewer than the stream's queue holds
            pusher.send(image)
        numbers = [healthy.receive().header["seq"] for _ in range(40)]
        assert numbers == list(range(40 * burst, 40 * (burst + 1)))
    status = daemon.status()
    assert status["publish"]["forced"] and status["memory"]["pool_bytes"] <= MEMORY


def test_a_paused_subscriber_that_holds_little_loses_nothing_to_stalled_ones(start_small, stall):
    daemon = start_small("--memory", 3 * MEMORY)
    paused, healthy = stall(daemon, "small/"), Healthy(daemon, "default/")
    for _ in range(3):
        healthy.producer.process(noise((256, 256)), stream="small")
    for _ in range(3):
        stall(daemon, "default/")
        healthy.relay(3)
    healthy.relay_until("cut_off")
    assert [paused.receive().header["seq"] for _ in range(3)] == [0, 1, 2]


def test_another_streams_results_pass_a_stalled_subscribers_backlog(start_small, stall):
    daemon = start_small()
    stalled, healthy = stall(daemon, "big/"), Healthy(daemon, "default/")
    for _ in range(6):
        healthy.producer.process(IMAGE, stream="big")
    healthy.relay(3, noise((8, 8)))
    assert daemon.status()["publish"]["waiting"]
    assert [stalled.receive().header["seq"] for _ in range(6)] == list(range(6))


def test_subscribers_leave_the_reserved_descriptors_free(start_small):
    daemon = start_small()
    healthy = Healthy(daemon)
    healthy.relay()
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (descriptors(daemon) + 80, hard))
    crowd = [daemon.connect(zmq.SUB, daemon.publish, subscribe=b"none/") for _ in range(40)]
    wait_until(lambda: "connections are refused" in daemon.log)
    healthy.relay(1, noise((1024, 1024)))  # which needs a new pool, and so a descriptor
    for subscriber in crowd:
        subscriber.close()
    daemon.subscriber()


def test_connections_that_end_leave_no_descriptor_and_no_result_behind(start_small, stall):
    daemon = start_small()
    healthy = Healthy(daemon)
    healthy.relay()

    def without_pools():
        return descriptors(daemon) - daemon.status()["memory"]["pool_bytes"] // IMAGE.nbytes

    before = without_pools()
    for _ in range(20):
        with socket.socket(socket.AF_UNIX) as silent:
            silent.connect(str(daemon.folder / "publish"))
    stalled = stall(daemon)
    healthy.relay(5)
    stalled.socket.close()
    daemon.wait_for(lambda status: status["memory"]["held_bytes"] == 0)
    wait_until(without_pools, lambda count: count <= before)
    healthy.relay()


@pytest.mark.parametrize("kind", ["pub", "push"])
def test_bgr_copies_keep_the_order_also_past_a_stop(start, tmp_path, kind):
    address = f"ipc://{tmp_path}/out"
    daemon = start("--chain", "copy", publish=f"{kind}+bind:{address}?dialect=imagezmq")
    if kind == "pub":
        results = daemon.subscriber(address=address).socket
    else:
        results = daemon.connect(zmq.PULL, address)
    shapes, pusher = [(700, 700, 3), (2, 2, 3), (2, 2)], daemon.pusher()
    images = [noise(shapes[seed % 3], "uint8", seed) for seed in range(18)]
    for image in images:
        pusher.send(image)
    daemon.wait_for(lambda status: status["frames"]["received"] == len(images))
    daemon.process.terminate()
    for image in images:
        header, pixels = results.recv_multipart()
        assert tuple(json.loads(header)["shape"]) == image.shape
        assert pixels == (image[..., ::-1] if image.ndim == 3 else image).tobytes()


def test_the_bgr_copies_of_stalled_subscribers_count_against_the_memory(
    start_small, stall, tmp_path
):
    address, image = f"ipc://{tmp_path}/out", noise((512, 680, 3), "uint8")
    daemon = start_small(publish=f"{address}?dialect=imagezmq")
    healthy, producer = daemon.subscriber(address=address).socket, daemon.client()
    for _ in range(20):
        stall(daemon, address=address)
        producer.process(image)
        assert healthy.recv_multipart()[1] == image[..., ::-1].tobytes()
    assert daemon.status()["publish"]["cut_off"]


def test_a_subscriber_with_very_many_prefixes_gets_only_its_topics(start):
    daemon = start("--chain", "copy")
    many, other = daemon.subscriber("b/"), daemon.subscriber("a/")
    for number in range(500):
        many.socket.subscribe(f"c{number}/")
    daemon.wait_for(lambda status: status["publish"]["subscriptions"] == 502)
    for stream in "ab":
        daemon.client().process(noise((4, 4)), stream=stream)
    assert (many.receive().topic, other.receive().topic) == ("b/main/", "a/main/")
