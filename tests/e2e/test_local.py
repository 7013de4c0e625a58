"""Clients that break the rules of the local socket."""

import json
import mmap
import os

import pytest
from local_client import Queued, Raw, assert_serves_others
from rimlight import _wire
from rimlight._wire import RECORD, Record


@pytest.fixture(params=[Raw, Queued], ids=["socket", "queue"])
def connect(request):
    return request.param


@pytest.fixture
def daemon(start):
    return start("--chain", "copy", "--memory", "64M")


def test_a_slot_that_is_not_the_clients_is_rejected(daemon, connect):
    other, client = Raw(daemon).reserve(), connect(daemon).reserve()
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
    client.send_packet(twice)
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


def test_nonsense_gets_an_error_or_a_disconnection(daemon, connect):
    client = connect(daemon)
    for record, cause in (Record(_wire.RELEASE, id=3), "not lent"), (Record(99), "kind 99"):
        client.put(record)
        assert cause in client.expect("error")["reason"]
    client.say("reserve", size=200 << 20)
    assert "raise --memory" in client.expect("error")["reason"]
    client.send_packet(b"hello")
    assert "whole records" in client.expect("bye")["reason"]
    assert_serves_others(daemon)
