"""A measuring stage's tables are delivered as images are. test_table_transport.py has the forms of
table that `stats` does not give."""

import numpy as np
import pytest
import rimlight
from batches import send_until_batched
from client_calls import WAIT_MS, send
from harness import TIMEOUT, noise

IMAGES = [noise((24, 32), seed=seed) for seed in range(48)]


def check_row(row, image):
    assert (row["count"], row["sum"], row["max"]) == (image.size, image.sum(), image.max())
    assert row["mean"] == pytest.approx(image.mean(), rel=1e-9)


def first_row(result):
    return {name: cells[0] for name, cells in result["table"].items()}


def test_both_clients_and_a_plain_socket_get_the_numbers(start, transport, connect):
    daemon = start("--chain", "stats pixel=2um")
    call, plain = connect(daemon.serve), daemon.subscriber("cam1/main")
    call("subscribe", "cam1", "all", WAIT_MS)
    call("produce", "cam1", WAIT_MS)
    for number, lost in (0, 0), (3, 2):
        send(call, IMAGES[number], frame=number, time_ns=7, meta={"n": number})
        result, published = call("read", WAIT_MS), plain.receive()
        check_row(first_row(result), IMAGES[number])
        assert (result["frame"], result["time_ns"], result["lost_before"]) == (number, 7, lost)
        assert (result["meta"], result["unit"], result["dtype"]) == ({"n": number}, "um", "float64")
        assert result["header"] == published.header
        assert published.image.tolist() == [list(first_row(result).values())]


def test_a_batch_gives_each_frame_its_own_table(start, transport):
    daemon = start("--chain", "stats")
    with (
        rimlight.Subscriber(daemon.serve) as every,
        rimlight.Subscriber(daemon.serve, mode="latest") as newest,
        rimlight.Subscriber(daemon.serve, "default/raw") as raws,
        rimlight.Producer(daemon.serve) as producer,
    ):
        for first in send_until_batched(daemon, producer, IMAGES):
            for number, image in enumerate(IMAGES):
                frame = every.read(TIMEOUT)
                check_row(frame.values, image)
                assert (frame.meta, frame.seq, frame.lost_before) == (number, first + number, 0)
                assert np.array_equal(raws.read(TIMEOUT).array, image)
        frame = newest.read(TIMEOUT)
        check_row(frame.table[0], IMAGES[-1])
        assert frame.lost_before == first + len(IMAGES) - 1


def test_an_output_changes_between_images_and_tables(start, transport, connect, monkeypatch):
    daemon = start("--chain", "copy")
    call, sender = connect(daemon.serve), daemon.client()
    call("subscribe", "default", "all", WAIT_MS)
    monkeypatch.setenv("RIMLIGHT_TRANSPORT", "local")  # changes need the local socket
    changes = [
        ("stats", None),
        ("stats.pixel=2um", "um"),
        ("stats.pixel=2mm", "mm"),
        ("copy", None),
    ]
    for text, unit in changes:
        revision = rimlight.set(daemon.serve, "main", text)
        sender.process(IMAGES[0])
        result = call("read", WAIT_MS)
        assert (result["revision"], result.get("unit")) == (revision, unit)
        if text == "copy":
            assert (result["table"], result["data"]) == ({}, IMAGES[0].tobytes().hex())
        else:
            check_row(first_row(result), IMAGES[0])


def test_a_client_without_tables_is_told_once_and_continues_with_images(start):
    daemon = start("--chain", "copy")
    client, raws = daemon.client().subscribe(), daemon.client().subscribe("default/raw")
    rimlight.set(daemon.serve, "main", "stats")
    assert "default/main are tables" in client.expect("error")["reason"]
    late = daemon.client()
    late.send("subscribe", topic="default")
    assert "default/main are tables" in late.expect("error")["reason"]
    late.process(IMAGES[0])
    assert np.array_equal(raws.receive().image, IMAGES[0])
    rimlight.set(daemon.serve, "main", "copy")
    late.process(IMAGES[1])
    assert np.array_equal(client.receive().image, IMAGES[1])
    assert "error" not in [message["type"] for message in client.unread]
