"""Clients that break the rules of the local socket."""

import json
import mmap
import os
import socket

import numpy as np
import pytest
import rimlight
from harness import TIMEOUT, noise
from rimlight import _wire
from rimlight._wire import RECORD, Record


class Raw:
    def __init__(self, daemon):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.settimeout(TIMEOUT)
        self.socket.connect(daemon.status()["endpoints"]["local"])
        self.records, self.files = [], []

    def put(self, record, tail=b""):
        self.socket.send(RECORD.pack(*record._replace(tail=len(tail))) + tail)

    def say(self, kind, **keys):
        self.put(Record(_wire.MESSAGE), _wire.message_bytes(kind, **keys))

    def expect(self, kind):
        while True:
            while not self.records:
                packet, files, *_ = socket.recv_fds(self.socket, 1 << 17, 1)
                assert packet, "the daemon hung up"
                self.files += files
                while packet:
                    record = Record._make(RECORD.unpack_from(packet))
                    self.records.append(
                        _wire.message_of(record, packet[RECORD.size :][: record.tail])
                    )
                    packet = packet[RECORD.size + record.tail :]
            if (message := self.records.pop(0))["type"] == kind:
                return message

    def reserve(self):
        self.say("reserve", size=64)
        self.pool = self.expect("reserved")
        return self

    def commit(self, meta=b"", **fields):
        good = Record(_wire.FRAME, pool=self.pool["id"], size=64, width=8, height=8, dtype=b"uint8")
        self.put(good._replace(**fields), meta)


def assert_serves_others(daemon, count=1):
    with (
        rimlight.Subscriber(daemon.serve, "good") as frames,
        rimlight.Producer(daemon.serve, "good") as producer,
    ):
        for seed in range(count):
            producer.send(noise((64, 64), seed=seed))
            np.testing.assert_array_equal(frames.read(TIMEOUT).array, noise((64, 64), seed=seed))


@pytest.fixture
def daemon(start):
    return start("--chain", "copy", "--memory", "64M")


def test_a_slot_that_is_not_the_clients_is_rejected(daemon):
    other, client = Raw(daemon).reserve(), Raw(daemon).reserve()
    pitch, slots = client.pool["pitch"], client.pool["slots"]
    for fields, cause in [
        ({"pool": other.pool["id"]}, "not a free slot"),
        ({"offset": 1}, "not a free slot"),
        ({"offset": pitch * slots}, "not a free slot"),
        ({"width": 8000, "height": 8000, "size": 64_000_000}, "do not fit"),
        ({"width": 9}, "truncated"),
        ({"dtype": b"\xff" * 8}, "dtype"),
    ]:
        client.commit(**fields)
        ack = client.expect("ack")
        assert ack["outcome"] == "rejected" and cause in ack["reason"]
    twice = (
        RECORD.pack(
            *Record(_wire.FRAME, pool=client.pool["id"], size=1, width=1, height=1, dtype=b"u1")
        )
        * 2
    )
    client.socket.send(twice)
    assert [client.expect("ack")["outcome"] for _ in "12"] == ["rejected", "processed"]
    assert_serves_others(daemon)


def test_pools_cannot_be_cut_short_and_results_not_written(daemon):
    reader, writer = Raw(daemon), Raw(daemon).reserve()
    reader.say("subscribe")
    reader.expect("subscribed")
    writer.commit()
    reader.expect("result")
    for file in *reader.files, *writer.files:
        with pytest.raises(PermissionError):
            os.ftruncate(file, 0)
    with pytest.raises(PermissionError):
        mmap.mmap(reader.files[0], 0)
    with mmap.mmap(writer.files[0], 0) as pool:
        writer.commit(offset=writer.pool["pitch"])
        pool.write(os.urandom(len(pool)))
        assert_serves_others(daemon)


def test_a_client_that_keeps_its_results_harms_nobody_and_they_come_back(daemon):
    hoarder = Raw(daemon)
    hoarder.say("subscribe", topic="good", mode="latest")
    hoarder.expect("subscribed")
    for _ in range(200):
        hoarder.say("credit", credit=1)
        assert_serves_others(daemon)
    assert 0 < daemon.status()["memory"]["held_bytes"] < 8 << 20
    hoarder.socket.close()
    daemon.wait_for(lambda status: status["memory"]["held_bytes"] == 0)


def test_meta_that_is_no_json_stays_text_in_a_header(daemon):
    plain, client = daemon.subscriber(), Raw(daemon).reserve()
    client.commit(b'1,"stream":"forged"\xff')
    header = plain.receive().header
    assert (header["stream"], header["meta"]) == ("default", '1,"stream":"forged"?')
    client.commit(json.dumps([1, None]).encode(), offset=client.pool["pitch"])
    assert plain.receive().header["meta"] == [1, None]


def test_nonsense_gets_an_error_or_the_door(daemon):
    client = Raw(daemon)
    for record, cause in (Record(_wire.RELEASE, id=3), "not lent"), (Record(99), "kind 99"):
        client.put(record)
        assert cause in client.expect("error")["reason"]
    client.say("reserve", size=200 << 20)
    assert "raise --memory" in client.expect("error")["reason"]
    client.socket.send(b"hello")
    assert "whole records" in client.expect("bye")["reason"]
    assert_serves_others(daemon)
