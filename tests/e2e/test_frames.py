"""Frames in over plain sockets, results out."""

import json
import time

import numpy as np
import oracle
import pytest
import zmq
from harness import Result, frame_parts, noise

CHAIN = "gray | median | sobel norm=l1"


@pytest.mark.parametrize("queues", [1, 2, 3])
def test_size_type_and_stream_may_change_with_each_frame(start, queues):
    daemon, rng = start("--chain", CHAIN, "--queues", queues), np.random.default_rng(queues)
    subscriber, pusher = daemon.subscriber(), daemon.pusher()
    sent = {"a": [], "b": []}
    for number in range(60):
        shape = tuple(int(side) for side in rng.integers(1, 10 + 12 * number, 2))
        dtype, channels = [("uint8", ()), ("uint16", ()), ("uint8", (3,))][number % 3]
        stream = "ab"[rng.integers(2)]
        sent[stream].append(noise(shape + channels, dtype, number))
        pusher.send(sent[stream][-1], stream=stream)
    for _ in range(60):
        result = subscriber.receive()
        expected = oracle.apply(CHAIN, sent[result.header["stream"]].pop(0))
        np.testing.assert_array_equal(result.image, expected)
    status = daemon.settle(60)
    variants = 2 if status["device"]["kind"] == "gpu" else 1  # for aligned rows, and for any
    assert status["engine"]["programs_built"] == 3 * variants


def test_a_gpu_gets_three_queues_and_a_cpu_two(daemon):
    status = daemon.status()
    assert status["engine"]["jobs_max"] == 2 * (3 if status["device"]["kind"] == "gpu" else 2)


def test_small_frames_do_not_overtake_large_ones_that_are_being_copied(start):
    daemon = start("--chain", "copy")
    subscriber, pusher = daemon.subscriber(), daemon.pusher()
    sent = [noise((1501, 1499) if n % 3 == 0 else (3, 4), "uint16", n) for n in range(12)]
    for image in sent:
        pusher.send(image)
    for image in sent:
        np.testing.assert_array_equal(subscriber.receive().image, image)


def test_header_returns_what_the_producer_said(daemon):
    subscriber, pusher = daemon.subscriber("cam1/main/"), daemon.pusher()
    meta = {"clock": 2**64 - 1, "note": 'é"\n', "gain": float("inf"), "list": [1.10, None]}
    pusher.send(noise((4, 5)), stream="cam1", frame=7, time_ns=123, meta=meta, unknown=1)
    before = time.time_ns()
    pusher.send(noise((4, 5)), stream="cam1", frame=10)
    first, second = subscriber.receive(), subscriber.receive()
    assert first.topic == "cam1/main/"
    wanted = {"frame": 7, "time_ns": 123, "meta": meta, "seq": 0, "missing": 0, "output": "main"}
    assert wanted.items() <= first.header.items()
    assert {"frame": 10, "seq": 1, "missing": 2}.items() <= second.header.items()
    assert before <= second.header["time_ns"] == second.header["received_ns"] <= time.time_ns()


def test_a_burst_followed_by_silence_all_arrives(start):
    daemon = start("--chain", "copy")
    subscriber, pusher = daemon.subscriber(), daemon.pusher()
    for number in range(1000):
        pusher.send(np.full((16, 16), number, np.uint16))
    assert [subscriber.receive().image[9, 9] for _ in range(1000)] == list(range(1000))


def test_frames_that_arrive_during_a_cold_build_are_kept(start, tmp_path):
    caches = {
        name: str(tmp_path) for name in ("CACHE_DIRECTORY", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")
    }
    daemon = start("--chain", CHAIN, "--memory", "16M", env=caches)
    subscriber, pusher, image = daemon.subscriber(), daemon.pusher(), noise((200, 300))
    for _ in range(100):
        pusher.send(image)
    for number in range(100):
        result = subscriber.receive()
        assert (result.header["frame"], result.header["missing"]) == (number, 0)
    np.testing.assert_array_equal(result.image, oracle.apply(CHAIN, image))


def test_one_daemon_feeds_another(start):
    first = start("--chain", "median")
    second = start("--chain", "bin", ingest=f"sub+connect:{first.publish}")
    first.wait_for(lambda status: status["publish"]["subscriptions"])
    subscriber, image = second.subscriber(), noise((20, 30))
    first.pusher().send(image, stream="cam")
    result = subscriber.receive()
    assert result.topic == "cam/main/"
    np.testing.assert_array_equal(result.image, oracle.apply("median | bin", image))


def test_rep_answers_every_frame_and_push_delivers(start, tmp_path):
    ingest, publish = f"ipc://{tmp_path}/in", f"ipc://{tmp_path}/out"
    daemon = start(
        "--chain", "copy", ingest=f"rep+bind:{ingest}?stream=x", publish=f"push+bind:{publish}"
    )
    request, image = daemon.connect(zmq.REQ, ingest), noise((3, 3))
    request.send_multipart([b"{", b""])
    assert request.recv().startswith(b"rejected")
    request.send_multipart(frame_parts(image))
    assert request.recv() == b"OK"
    topic, *parts = daemon.connect(zmq.PULL, publish).recv_multipart()
    assert topic == b"x/main/"
    np.testing.assert_array_equal(Result.parse(*parts).image, image)


def test_tcp_on_loopback(start):
    daemon = start("--chain", "copy", ingest="tcp://127.0.0.1:*", publish="tcp://127.0.0.1:*")
    endpoints, image = daemon.status()["endpoints"], noise((600, 800))
    subscriber = daemon.subscriber(address=endpoints["publish"][0])
    daemon.pusher(endpoints["ingest"][0]).send(image)
    np.testing.assert_array_equal(subscriber.receive().image, image)


def test_canny_reports_the_thresholds_of_each_frame(start):
    daemon = start("--chain", "canny")
    subscriber, pusher = daemon.subscriber(), daemon.pusher()
    images = [noise((60, 80), "uint8", seed) >> seed % 5 for seed in range(20)]
    for image in images:
        pusher.send(image)
    for image in images:
        result = subscriber.receive()
        low, high = result.header["thresholds"]
        np.testing.assert_array_equal(result.image, oracle.canny(image, high, low))


def header(**keys):
    return json.dumps({"shape": [4, 5], "dtype": "uint16", "stream": "cam", **keys}).encode()


BAD_FRAMES = [  # the parts, a piece of the reason, and whether the stream can be known
    ([header(), bytes(39)], "40 bytes expected", True),
    ([header(), bytes(48)], "stride", True),
    ([header(dtype="float64"), bytes(160)], "float64", True),
    ([header(shape=[2**32, 2**32]), b""], "32,768", True),
    ([header(shape=[-4, 5]), bytes(40)], "shape", True),
    ([header(shape=[0, 5]), b""], "32,768", True),
    ([header(shape=[4, 5, 2]), bytes(80)], "channels", True),
    ([header(shape="4x5"), bytes(40)], "shape", True),
    ([header(stride=2**63), bytes(40)], "stride", True),
    ([header(stride=8), bytes(32)], "stride", True),
    ([header(format="Mono13"), bytes(40)], "Mono13", True),
    ([header(shape=[1024, 1024]), bytes(2 << 20)], "--max-frame", True),
    ([header(shape=[1, 1]), bytes(2)], ">>bin<<", True),
    ([header()], "1 part", True),
    ([header(stream="a/b"), bytes(40)], "stream", False),
    ([header()[:-5], bytes(40)], "JSON", False),
    ([b"\xff\x00\x1b[2J", bytes(40)], "JSON", False),
    ([b"[" * 60000, bytes(40)], "JSON", False),
    ([header(meta="x" * 70000), bytes(40)], "64 KiB", False),
]


def test_a_bad_frame_is_rejected_with_its_cause_and_spoils_no_other(start):
    daemon = start("--chain", "bin", "--max-frame", "1M")
    subscriber, pusher, client = daemon.subscriber(), daemon.pusher(), daemon.client()
    image, missing = noise((4, 5)), 0
    for count, (parts, cause, has_stream) in enumerate(BAD_FRAMES, 1):
        client.send("frame", *parts, id=count)
        ack = client.expect("ack")
        assert (ack["id"], ack["outcome"]) == (count, "rejected") and cause in ack["reason"]
        pusher.socket.send_multipart(parts)
        pusher.send(image, stream="cam")
        result, missing = subscriber.receive(), missing + 2 * has_stream
        np.testing.assert_array_equal(result.image, oracle.bin(image))
        assert result.header["missing"] == missing, cause
        status = daemon.settle(3 * count)
        assert status["frames"]["rejected"] == 2 * count and cause in status["last_loss"]
    assert "\x1b" not in daemon.log


def test_rejections_are_logged_at_a_limited_rate(daemon):
    pusher = daemon.pusher()
    for _ in range(500):
        pusher.socket.send_multipart([header(), b""])
    assert daemon.settle(500)["losses"]["malformed"] == 500
    assert 1 <= daemon.log.count("of cam rejected") < 50


def test_a_frame_too_large_for_the_memory_names_a_cure_that_works(start):
    image = noise((1000, 1000))
    reason = start("--chain", "copy", "--memory", "4M").client().process(image)["reason"]
    assert reason.endswith("raise --memory to 8 MiB")
    client = start("--chain", "copy", "--memory", "8 MiB").client().subscribe()
    assert client.process(image)["outcome"] == "processed"
    np.testing.assert_array_equal(client.receive().image, image)
