"""Slow and stalled peers, overflow, memory, and the serve protocol."""

import json
import time

import numpy as np
import pytest
import zmq
from harness import TIMEOUT, frame_parts, noise, wait_until

IMAGE = noise((256, 512))  # a quarter of a MiB


def stalled_stream(start, overflow):
    """A subscriber without credit holds up the stream, and 100 frames are on their way."""
    daemon = start("--chain", "copy", "--memory", "16M", "--overflow", overflow)
    client, pusher = daemon.client().subscribe(credit=0), daemon.pusher()
    for _ in range(100):
        pusher.send(IMAGE)
    return daemon, client


def test_wait_pushes_back_and_loses_nothing(start):
    daemon, client = stalled_stream(start, "wait")
    status = daemon.wait_for(lambda s: s["frames"]["processed"] and not s["engine"]["jobs"])
    assert status["frames"]["received"] < 50
    client.send("credit", credit=4)
    assert [client.receive().header["frame"] for _ in range(100)] == list(range(100))


def test_drop_discards_the_oldest_and_counts_it(start):
    daemon, client = stalled_stream(start, "drop")
    daemon.wait_for(lambda status: status["frames"]["received"] == 100)
    client.send("credit", credit=4)
    headers = [client.receive().header]
    while headers[-1]["frame"] < 99:
        headers.append(client.receive().header)
    status = daemon.settle(100)
    assert status["frames"]["dropped"] == status["losses"]["overflow"] == 100 - len(headers) > 50
    assert all(header["frame"] == header["seq"] + header["missing"] for header in headers)


def test_once_the_memory_is_spent_publishing_drops_and_says_so(start, tmp_path):
    address = f"ipc://{tmp_path}/out"
    daemon = start("--chain", "copy", "--memory", "8M", publish=f"{address}?hwm=1000")
    stalled, client = daemon.subscriber(address=address, rcvhwm=1), daemon.client()
    for _ in range(60):
        assert client.process(IMAGE)["outcome"] == "processed"
    status = daemon.status()
    assert status["publish"]["dropped"] > 0 and "raise --memory" in daemon.log
    assert status["memory"]["pool_bytes"] <= 8 << 20
    stalled.socket.close()
    daemon.wait_for(lambda status: status["memory"]["held_bytes"] == 0)


def test_the_pool_shrinks_when_frames_stay_small(start):
    daemon = start("--chain", "copy")
    daemon.client().process(noise((3000, 3000)))
    large, pusher = daemon.status()["memory"]["pool_bytes"], daemon.pusher()

    def after_more_frames():
        for _ in range(100):
            pusher.send(noise((4, 4)))
        return daemon.status()["memory"]["pool_bytes"]

    wait_until(after_more_frames, lambda size: size < large / 2)


def test_latest_gives_the_newest_and_slows_nobody(start):
    daemon = start("--chain", "copy", "--memory", "16M")
    viewer, client = daemon.client().subscribe(mode="latest", credit=0), daemon.client()
    for _ in range(50):
        client.process(IMAGE)
    viewer.send("credit", credit=1)
    assert viewer.receive().header["seq"] == 49


def test_a_small_high_water_mark_gives_the_oldest_result_and_latest_the_newest(start):
    daemon = start("--chain", "copy")
    plain, client = daemon.subscriber(rcvhwm=1), daemon.client()
    viewer = daemon.client().subscribe(mode="latest", credit=0)
    for _ in range(50):
        client.process(IMAGE)
    viewer.send("credit", credit=1)
    assert viewer.receive().header["seq"] == 49
    assert [plain.receive().header["seq"] for _ in range(3)] == [0, 1, 2]


def test_conflate_keeps_the_pixels_without_the_topic_and_the_header(start):
    daemon = start("--chain", "copy")
    plain = daemon.subscriber().socket
    daemon.client().process(IMAGE)
    # Forwarded over inproc, where all parts of the result have arrived when the send returns.
    with plain.context.socket(zmq.XPUB) as forwarder:
        forwarder.bind("inproc://results")
        conflating = daemon.connect(zmq.SUB, "inproc://results", conflate=True, subscribe=b"")
        assert forwarder.poll(1000 * TIMEOUT)
        forwarder.send_multipart(plain.recv_multipart())
        assert conflating.recv_multipart() == [IMAGE.tobytes()]


def test_raw_is_made_beside_main_for_who_asks(start):
    daemon, image = start("--chain", "threshold level=9"), noise((9, 9))
    raw, plain = daemon.client().subscribe("default/raw"), daemon.subscriber()
    for _ in range(2):
        daemon.client().process(image)
        np.testing.assert_array_equal(raw.receive().image, image)
        assert plain.receive().topic == "default/main/"


def test_a_producer_that_keeps_to_its_credit_gets_every_ack(start):
    client = start("--chain", "copy", "--memory", "16M").client()
    credit = client.hello()["credit"]
    for number in range(200):
        credit = (credit or client.expect("credit")["credit"]) - 1
        client.send("frame", *frame_parts(IMAGE), id=number)
    acks = [client.expect("ack") for _ in range(200)]
    assert [(ack["id"], ack["outcome"]) for ack in acks] == [(n, "processed") for n in range(200)]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"hello", "JSON"),
        (b'{"rimlight": 2, "type": "status"}', "version"),
        (b'{"rimlight": 1, "type": "stats"}', "status"),
        (b'{"rimlight": 1, "type": "subscribe", "topic": "cam/mian"}', '"main"'),
    ],
)
def test_a_bad_message_gets_an_error(daemon, message, cause):
    client = daemon.client()
    client.socket.send(message)
    assert cause in client.expect("error")["reason"]
    assert client.status()["frames"]["received"] == 0


def test_a_req_socket_can_ask_for_the_status(daemon):
    request = daemon.connect(zmq.REQ, daemon.serve)
    request.send_json({"rimlight": 1, "type": "status"})
    assert b'"in_flight"' in request.recv_multipart()[1]


def test_credit_without_reading_costs_bounded_memory(start):
    daemon = start("--chain", "copy", "--memory", "16M", "--stall", "0.3s")
    greedy, client = daemon.client(rcvhwm=1).subscribe(), daemon.client()
    for _ in range(200):
        greedy.send("credit", credit=1)
        client.process(IMAGE)
    status = daemon.status()
    assert status["memory"]["pool_bytes"] <= 16 << 20 and status["clients"]["cut_off"] == 1


def test_slow_clients_do_not_spend_the_plain_subscribers_memory(start):
    daemon = start("--chain", "copy", "--memory", "16M", "--stall", "1h")
    for stream in "abcdefghij":
        daemon.client().subscribe(stream, credit=0)
        for _ in range(4):
            daemon.client().process(IMAGE, stream=stream)
    reader = daemon.subscriber()
    daemon.pusher().send(IMAGE)
    assert reader.receive().header["seq"] == 0


def test_meta_that_escaping_makes_too_long_is_rejected(daemon):
    client = daemon.client()
    client.send("frame", b'{"shape":[1,1],"dtype":"u1","meta":"%b"}' % (b"\t" * 40_000), b"1")
    assert "limit" in client.expect("ack")["reason"]


def pushing(start, tmp_path, *flags):
    """A daemon whose results go to a collector with a very short queue."""
    address = f"ipc://{tmp_path}/push"
    daemon = start("--chain", "copy", *flags, publish=f"push+bind:{address}")
    return daemon, daemon.connect(zmq.PULL, address, rcvhwm=1)


def test_a_slow_collector_gets_every_large_result_also_past_a_stop(start, tmp_path):
    daemon, collector = pushing(start, tmp_path, "--memory", "16M")
    pusher, numbers = daemon.pusher(), []
    for number in range(24):
        pusher.send(noise((700, 700)), frame=number)
    daemon.wait_for(lambda status: status["waiting"] and status["publish"]["sent"] > 2)
    for number in range(24):
        if number == 18:
            daemon.wait_for(lambda status: status["frames"]["received"] == 24)
            daemon.process.terminate()
        time.sleep(0.3 * (number >= 18))
        numbers.append(json.loads(collector.recv_multipart()[1])["frame"])
    assert numbers == list(range(24))


def test_what_a_collector_cannot_take_of_a_dropping_stream_is_counted_as_dropped(start, tmp_path):
    daemon, collector = pushing(start, tmp_path, "--memory", "16M", "--overflow", "drop")
    pusher = daemon.pusher()
    for number in range(200):
        pusher.send(noise((300, 300)), frame=number)
    daemon.wait_for(lambda status: status["frames"]["received"] == 200)
    headers = [json.loads(collector.recv_multipart()[1])]
    while headers[-1]["frame"] < 199:
        headers.append(json.loads(collector.recv_multipart()[1]))
    assert (
        headers[-1]["missing"] == daemon.settle(200)["frames"]["dropped"] == 200 - len(headers) > 0
    )


def test_a_stalled_viewer_of_one_stream_costs_another_stream_nothing(start):
    daemon = start("--chain", "copy", "--memory", "16M")
    daemon.subscriber("big/", rcvhwm=1)
    healthy, client = daemon.subscriber("other/"), daemon.client()
    while not daemon.status()["publish"]["dropped"]:
        client.process(noise((700, 700)), stream="big")
    client.process(noise((700, 700)), stream="other")
    assert healthy.receive().header["seq"] == 0


def test_a_ping_is_small_enough_for_libzmq_to_keep_without_a_buffer(start):
    client = start().client()
    client.hello()
    assert client.socket.recv() == b'{"rimlight":1,"type":"ping"}'
