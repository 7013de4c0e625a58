"""DECTRIS's stream V1, the images that a series lacks, and the manual's arrangement of a beamline.
Stream V2's messages are tested with the other dialects."""

import re
import sys

import numpy as np
import pytest
import zmq
from detector import channel, dectris, pack, v1_end, v1_image, v1_part, v1_start
from harness import TESTS, TIMEOUT, noise, running, wait_until

IMAGE = noise((33, 35)) >> 9
MANUAL = TESTS.parent / "docs" / "integrations.md"


@pytest.fixture
def daemon(start):
    return start("--chain", "copy")


def test_a_v1_series_is_read_in_each_type_and_encoding(daemon):
    results, push = daemon.subscriber(), daemon.pusher().socket
    series = [
        (noise(shape, f"uint{bits}") >> 5, encoding)
        for bits in (8, 16, 32)
        for shape in [(101, 217), (1, 3)]
        for encoding in ("<", ">", "lz4<", "lz4>", f"bs{bits}-lz4<")
    ]
    first, configuration = v1_start(nimages=len(series) + 1, ntrigger=1)
    tables = [v1_part("dflatfield-1.0", shape=[2, 2], type="float32"), bytes(16)] * 3
    for rest in [], [configuration, b"appendix"], [configuration, *tables], [configuration]:
        push.send_multipart([first, *rest])
    for number, (image, encoding) in enumerate(series):
        push.send_multipart(v1_image(image, number, encoding))
    push.send_multipart(v1_image(IMAGE, len(series), "lz4<", packed=pack(IMAGE, "lz4")))
    push.send_multipart(v1_end())
    frames = daemon.settle(len(series) + 1)["frames"]
    assert frames["received"] == frames["processed"] == len(series) + 1
    times = {"start_time": 10, "stop_time": 30, "real_time": 20}
    for number, (image, _) in enumerate([*series, (IMAGE, "framed")]):
        result = results.receive()
        np.testing.assert_array_equal(result.image, image, strict=True)
        assert (result.header["frame"], result.header["missing"]) == (number, 0)
        assert result.header["meta"] == {"series": 5, "hash": "", **times}


def test_v1_damage_is_named_and_an_appendix_never_costs_the_pixels(start, tmp_path):
    address = f"ipc://{tmp_path}/in"
    daemon = start("--chain", "copy", ingest=f"rep+bind:{address}")
    request, results = daemon.connect(zmq.REQ, address), daemon.subscriber()
    good = v1_image(IMAGE, 0, "lz4<")
    for parts, cause in [
        (good[:1], "stream V1: an image has 1 part instead of 4"),
        ([good[0], b"{", *good[2:]], "description is not valid JSON"),
        (v1_image(IMAGE, 0, "lz4<", packed=good[2][:-9]), "truncated"),
        (v1_image(IMAGE, 0, "lz4<", packed=b""), "truncated"),
        (v1_image(IMAGE, 0, "bs16-lz4<", packed=good[2]), "would expand"),
        (v1_image(IMAGE, 0, "zstd<"), "bslz4 or lz4"),
    ]:
        request.send_multipart(parts)
        assert cause in request.recv_string()
    for appendix, key, value in [
        (b'{"sample": 3}', "appendix", {"sample": 3}),
        (b"run \xff", "appendix", "run ?"),
        (b"x" * 70000, "omitted", "appendix was left out, because it is past the limit of 64 KiB"),
    ]:
        request.send_multipart([*good[:3], b"no JSON", appendix])
        assert request.recv() == b"OK"
        result = results.receive()
        np.testing.assert_array_equal(result.image, IMAGE)
        assert result.header["meta"][key] == value


def series_messages(version, series, announced, numbers, ends):
    """Without `announced` the start is left out, and without `ends` the end."""
    if version == 1:
        start, end = v1_start(series, nimages=(announced or 0) // 2, ntrigger=2), v1_end(series)
        images = [v1_image(IMAGE, number, series=series) for number in numbers]
    else:
        start = [dectris("start", series_id=series, number_of_images=announced)]
        end, data = [dectris("end", series_id=series)], {"a": channel(IMAGE), "b": channel(IMAGE)}
        images = [[dectris(series_id=series, image_id=number, data=data)] for number in numbers]
    return [start] * bool(announced) + images + [end] * ends


@pytest.mark.parametrize("version", [1, 2])
def test_images_missing_from_either_end_of_a_series_are_counted_once(start, tmp_path, version):
    address = f"ipc://{tmp_path}/eiger"
    daemon = start("--chain", "copy", "--ingest", f"{address}?stream=eiger")
    results, push, other = daemon.subscriber("eiger/"), daemon.pusher(address), daemon.pusher()
    for series, (announced, numbers, ends, missing) in enumerate(
        [
            (None, [7, 8], True, [0, 0]),  # it was under way when the daemon joined
            (4, [0, 1, 2, 3], True, [0, 0, 0, 0]),
            (10, [2, 3, 5], True, [2, 2, 3]),  # and 4 at its end
            (2, [0, 1], True, [7, 7]),
            (10, [8], False, [15]),  # past the last series' numbers; 1 at its end
            (4, [], True, []),
            (None, [3], True, [23]),
            (6, [0], False, [23]),  # and 5 at its end
            (None, [1], True, [29]),
            (4, [0], True, [29]),  # and 3 at its end
        ]
    ):
        for parts in series_messages(version, series, announced, numbers, ends):
            push.socket.send_multipart(parts)
        other.send(IMAGE, frame=series)
        assert [results.receive().header["missing"] for _ in numbers] == missing, series
    # The second channel had no image in the empty series, so its 4 are not known.
    expected = {"default": 0, "eiger": 32} | ({"eiger.b": 28} if version == 2 else {})
    daemon.wait_for(lambda s: {each["name"]: each["skipped"] for each in s["streams"]} == expected)


def test_a_damaged_last_image_is_not_counted_as_missing_too(daemon):
    start, first, last, end = series_messages(2, 1, 2, [0, 1], True)
    results, pusher = daemon.subscriber("default/"), daemon.pusher()
    for parts in start, first, [last[0][:-5]], end, first:
        pusher.socket.send_multipart(parts)
    assert [results.receive().header["missing"] for _ in range(2)] == [0, 1]


def test_the_manuals_chain_takes_no_gap_for_counts(start):
    chain = re.search(r"--chain '(mask.*?)'", MANUAL.read_text())[1]
    daemon, image = start("--chain", chain), np.full((4, 12), 3, "uint16")
    image[1, 5] = 65535
    results = daemon.subscriber()
    daemon.pusher().socket.send_multipart(v1_image(image, 0, "bs16-lz4<"))
    expected = np.array([[48, np.nan, 48]], "float32")
    np.testing.assert_array_equal(results.receive().image, expected, strict=True)


def test_the_manuals_relay_gives_the_writer_every_message_while_the_daemon_is_absent(
    start, tmp_path
):
    script = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    addresses = [f"ipc://{tmp_path}/{name}" for name in ("detector", "writer", "copies")]
    daemon = start("--chain", "copy", ingest=f"sub+connect:{addresses[2]}")
    results, writer = daemon.subscriber(), daemon.connect(zmq.PULL, addresses[1])
    with (
        zmq.Context() as context,
        context.socket(zmq.PUSH) as detector,
        running(sys.executable, "-c", script, *addresses),
    ):
        detector.linger, detector.sndtimeo = 0, 1000 * TIMEOUT
        detector.bind(addresses[0])

        def relay(parts):
            detector.send_multipart(parts)
            assert writer.recv_multipart() == parts

        wait_until(lambda: relay(v1_image(IMAGE, 0)) or results.socket.poll(20))
        np.testing.assert_array_equal(results.receive().image, IMAGE)
        stalled = daemon.connect(zmq.SUB, addresses[2], rcvhwm=1, subscribe=b"")
        daemon.kill()
        wait_until(lambda: relay(v1_end()) or stalled.poll(20))
        for number in range(600):
            relay(v1_image(IMAGE, number))
