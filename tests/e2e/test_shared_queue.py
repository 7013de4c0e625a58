"""The queue in shared memory that replaces the local socket's packets."""

import os
import random
import select
import struct

import pytest
from local_client import (
    QUEUE_BYTES,
    READ,
    READER_SLEEPS,
    TO_CLIENT,
    WRITTEN,
    Queued,
    assert_serves_others,
)


@pytest.fixture
def daemon(start):
    return start("--chain", "copy", "--memory", "64M")


def test_frames_go_round_the_queue_and_only_a_sleeper_is_woken(daemon):
    client = Queued(daemon).reserve()
    for number in range(3 * QUEUE_BYTES // 30_000):
        client.commit(b'"%b"' % (b"x" * 30_000), id=number)
        assert client.expect("ack") | {"reason": ""} == {
            "type": "ack",
            "id": number,
            "outcome": "processed",
            "reason": "",
        }
    assert not select.select([client.socket], [], [], 0)[0]
    client.set_word(TO_CLIENT + READER_SLEEPS, 1)
    client.say("ping", id=7)
    assert client.socket.recv(9) == b"\0" and client.expect("ping")["id"] == 7


@pytest.mark.parametrize(
    "data",
    [
        b"1234",
        struct.pack("<2I", 500, 0) + bytes(200),
        struct.pack("<2I", 200_000, 0) + bytes(200_000),
    ],
    ids=["half a head", "a cut packet", "a packet past the limit"],
)
def test_a_malformed_packet_ends_only_that_connection(daemon, data):
    client = Queued(daemon)
    client.write(data)
    assert "whole records" in client.expect("bye")["reason"]
    assert_serves_others(daemon)


@pytest.mark.parametrize("position", [-1, QUEUE_BYTES + 1, 1 << 63])
def test_an_impossible_position_ends_only_that_connection(daemon, position):
    client = Queued(daemon)
    client.set_word(WRITTEN, position)
    client.socket.send(b"\0")
    assert client.expect("bye")["cut_off"]
    assert_serves_others(daemon)


def test_a_client_that_never_reads_or_lies_about_it_harms_nobody(daemon):
    client = Queued(daemon)
    client.say("subscribe", topic="good", mode="skip")
    client.expect("subscribed")
    for position in 0, -1, 1 << 40, client.read:
        client.set_word(TO_CLIENT + READ, position)
        assert_serves_others(daemon, 3)
    assert client.expect("result")


def test_random_bytes_in_the_whole_queue_harm_nobody(daemon):
    rng = random.Random(1)
    for _ in range(10):
        client = Queued(daemon).reserve()
        client.commit()
        client.memory[:] = rng.randbytes(len(client.memory))
        client.set_word(WRITTEN, client.written + 4000)
        assert_serves_others(daemon)
        client.socket.close()
    daemon.wait_for(lambda status: not status["memory"]["leased_bytes"])


def test_the_queue_cannot_be_cut_short(daemon):
    with pytest.raises(PermissionError):
        os.ftruncate(Queued(daemon).files[0], 0)
