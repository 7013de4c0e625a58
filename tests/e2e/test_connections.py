"""Peers that break ZeroMQ's protocol, and more peers than the daemon has descriptors for."""

import json
import os
import re
import resource
import socket
import struct
from contextlib import ExitStack

import numpy as np
import pytest
import rimlight
import zmq
from harness import TIMEOUT, Client, frame_parts, noise, wait_until

IMAGE = noise((4, 6))


@pytest.fixture
def bind():
    context, sockets = zmq.Context(), []

    def bind(kind, address):
        peer = context.socket(kind)
        sockets.append(peer)
        peer.rcvtimeo = peer.sndtimeo = 1000 * TIMEOUT
        peer.bind(address)
        return peer

    yield bind
    context.destroy(linger=0)


def listen(path):
    listener = socket.socket(socket.AF_UNIX)
    listener.settimeout(TIMEOUT)
    listener.bind(str(path))
    listener.listen()
    return listener


def greet(listener, kind):
    """Takes a connection as a ZeroMQ socket of this type would. Unlike libzmq, it never hangs up
    first, so the daemon is certain to see each error."""
    peer = listener.accept()[0]
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", TIMEOUT, 0))
    ready = b"\5READY\x0bSocket-Type" + struct.pack(">I", len(kind)) + kind
    greeting = b"\xff" + bytes(8) + b"\x7f\3\0NULL".ljust(55, b"\0")
    peer.sendall(greeting + bytes([4, len(ready)]) + ready)
    if kind != b"PAIR":  # frames may follow only once the daemon has sent its own READY
        received = peer.recv(len(greeting) + 2, socket.MSG_WAITALL)
        peer.recv(received[-1], socket.MSG_WAITALL)
    return peer


def test_each_kind_of_endpoint_connects_again_after_a_peer_of_the_wrong_type(start, bind, tmp_path):
    right = {"pull": "PUSH", "sub": "PUB", "rep": "REQ", "pub": "SUB", "push": "PULL", "req": "REP"}
    flags = [
        f"--{'ingest' if kind in ('pull', 'sub', 'rep') else 'publish'}"
        f"={kind}+connect:ipc://{tmp_path}/{kind}"
        for kind in right
    ]
    with ExitStack() as stack:
        listeners = [stack.enter_context(listen(tmp_path / kind)) for kind in right]
        daemon = start("--chain", "copy", *flags)
        for listener in 2 * listeners:
            stack.enter_context(greet(listener, b"PAIR"))

    peers = {
        kind: bind(getattr(zmq, wanted.replace("PUB", "XPUB")), f"ipc://{tmp_path}/{kind}")
        for kind, wanted in right.items()
    }
    peers["pub"].subscribe("")
    wait_until(lambda: peers["pub"].poll(1) or daemon.status()["publish"]["subscriptions"])
    peers["sub"].recv()  # the daemon's subscription
    for kind in "pull", "sub", "rep":
        peers[kind].send_multipart(frame_parts(IMAGE, stream=kind))
    for kind in "pub", "push", "req":
        streams = set()
        for _ in range(3):
            _, header, pixels = peers[kind].recv_multipart()
            assert pixels == IMAGE.tobytes()
            streams.add(json.loads(header)["stream"])
            if kind == "req":
                peers[kind].send(b"OK")
        assert streams == {"pull", "sub", "rep"}


def test_a_wrong_peer_is_logged_with_the_type_that_is_needed(start, bind):
    wrong = bind(zmq.PUB, "tcp://127.0.0.1:*")
    address = wrong.last_endpoint.decode()
    daemon = start("--chain", "copy", f"--ingest=pull+connect:{address}")
    wait_until(lambda: daemon.log, lambda log: re.search(f"{address} failed.* PUSH socket", log))
    assert daemon.client().process(IMAGE)["outcome"] == "processed"
    wrong.close(0)

    def rebind():
        try:
            return bind(zmq.PUSH, address)
        except zmq.ZMQError:  # libzmq closes the port a moment later
            return None

    wait_until(rebind).send_multipart(frame_parts(IMAGE))
    assert daemon.settle(2)["frames"]["processed"] == 2


def test_an_oversized_part_costs_neither_the_frames_before_it_nor_those_after(start, tmp_path):
    header, _ = frame_parts(IMAGE)
    frame = bytes([1, len(header)]) + header + bytes([0, IMAGE.nbytes]) + IMAGE.tobytes()
    with listen(tmp_path / "in") as listener:
        daemon = start("--chain", "copy", ingest=f"pull+connect:ipc://{tmp_path}/in")
        with greet(listener, b"PUSH") as first:
            first.sendall(5 * frame + b"\2" + struct.pack(">Q", 1 << 40))
            with greet(listener, b"PUSH") as second:
                second.sendall(frame)
                assert daemon.settle(6)["frames"]["processed"] == 6
    assert re.search("was lost.*--max-frame", daemon.log)


def dial(daemon, listener):
    if listener == "tcp":
        port = re.search(r"serve on tcp://127.0.0.1:(\d+)", daemon.log)[1]
        return socket.create_connection(("127.0.0.1", int(port)), TIMEOUT)
    kind = socket.SOCK_SEQPACKET if listener == "local" else socket.SOCK_STREAM
    peer = socket.socket(socket.AF_UNIX, kind)
    peer.settimeout(TIMEOUT)
    peer.connect(str(daemon.folder / listener))
    return peer


def set_descriptor_limit(daemon, limit):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (limit, hard))


def limit_descriptors(daemon, free):
    used = {int(name) for name in os.listdir(f"/proc/{daemon.process.pid}/fd")}
    set_descriptor_limit(daemon, sorted(set(range(1000)) - used)[free])


@pytest.mark.parametrize("listener", ["ingest", "tcp", "local"])
def test_at_the_descriptor_limit_new_peers_are_refused_and_the_others_are_served(start, listener):
    daemon = start("--chain", "copy", "--serve", "tcp://127.0.0.1:*")
    client = daemon.client().subscribe()
    client.process(IMAGE)
    client.receive()

    limit_descriptors(daemon, free=0)
    for _ in range(3):
        with dial(daemon, listener) as peer:
            assert peer.recv(1) == b""

    limit_descriptors(daemon, free=50)
    with ExitStack() as stack:
        peers = [stack.enter_context(dial(daemon, listener)) for _ in range(60)]
        assert peers[-1].recv(1) == b""
        late = Client(daemon.connect(zmq.DEALER, daemon.serve))
        late.send("hello")
        larger = noise((900, 900), "uint32")  # which needs a new pool, and so a descriptor
        assert client.process(larger)["outcome"] == "processed"
        np.testing.assert_array_equal(client.receive().image, larger)
    late.expect("welcome")
    assert re.search(r"connections are refused.* limit of \d+ open files.*ulimit -n", daemon.log)


def test_a_result_whose_pool_cannot_be_passed_is_counted_as_lost_and_not_as_delivered(start):
    daemon = start("--chain", "copy")
    client = daemon.client().subscribe()
    client.process(IMAGE)
    with rimlight.Subscriber(daemon.serve) as local:
        daemon.status()
        set_descriptor_limit(daemon, 3)  # so that a connection that closes late frees none
        client.process(IMAGE)
        daemon.wait_for(
            lambda status: any(each.get("skipped_results") for each in status["clients"]["list"])
        )
        limit_descriptors(daemon, free=50)
        client.process(IMAGE)
        frame = local.read(TIMEOUT)
        assert (frame.seq, frame.lost_before) == (2, 1)
        assert [client.receive().header["seq"] for _ in range(3)] == [0, 1, 2]
        readers = [each for each in daemon.status()["clients"]["list"] if "topic" in each]
        counts = sorted((each["delivered"], each["skipped_results"]) for each in readers)
        assert counts == [(1, 1), (3, 0)]
