"""Other programs' streams, in and out."""

import json
import re
import struct

import cv2
import numpy as np
import pytest
import zmq
from detector import adzmq_header, channel, dectris, pack
from harness import TIMEOUT, noise, wait_until

COLOUR = noise((24, 32, 3), "uint8")


@pytest.fixture
def imagezmq():
    return pytest.importorskip("imagezmq")


@pytest.fixture
def daemon(start):
    return start("--chain", "copy", "--max-frame", "1M")


def test_imagezmq_senders_are_answered_and_their_colours_put_in_order(start, imagezmq, tmp_path):
    address = f"ipc://{tmp_path}/in"
    daemon = start("--chain", "copy", ingest=f"rep+bind:{address}")
    results, jpeg = daemon.subscriber(), cv2.imencode(".jpg", COLOUR)[1]
    with imagezmq.ImageSender(address) as one, imagezmq.ImageSender(address) as other:
        assert one.send_image("pi-1", COLOUR) == other.send_jpg("not a name", jpeg) == b"OK"
        assert b"truncated" in other.send_jpg("pi-2", jpeg[:-200])
        assert b"float64" in one.send_image(7, np.zeros((2, 2)))
        assert one.send_image(None, COLOUR[..., 0]) == b"OK"
    for topic, msg, bgr in [
        ("pi-1", "pi-1", COLOUR),
        ("default", "not a name", cv2.imdecode(jpeg, cv2.IMREAD_COLOR)),
    ]:
        result = results.receive()
        assert (result.topic, result.header["meta"]) == (f"{topic}/main/", {"msg": msg})
        np.testing.assert_array_equal(result.image, bgr[..., ::-1])
    np.testing.assert_array_equal(results.receive().image, COLOUR[..., 0])


@pytest.mark.parametrize("replies", [True, False])
def test_from_a_publishing_imagezmq_sender_to_a_hub_of_either_mode(
    start, imagezmq, replies, tmp_path
):
    source, target = f"ipc://{tmp_path}/in", f"ipc://{tmp_path}/out"
    with (
        imagezmq.ImageSender(source, REQ_REP=False) as sender,
        imagezmq.ImageHub(target, replies) as hub,
    ):
        start(
            "--chain",
            "copy",
            ingest=f"sub+connect:{source}",
            publish=f"{'req+connect' if replies else 'pub+bind'}:{target}?dialect=imagezmq",
        )
        for _ in range(3):
            wait_until(lambda: sender.send_image("pi", COLOUR) or hub.zmq_socket.poll(20))
            name, image = hub.recv_image()
            assert name == "pi"
            np.testing.assert_array_equal(image, COLOUR)
            if replies:
                hub.send_reply()


def hub_of(start, tmp_path, count):
    """A daemon with so many results for a REP socket, and a function that opens that."""
    address = f"ipc://{tmp_path}/hub"
    daemon = start("--chain", "copy", publish=f"req+bind:{address}")
    pusher = daemon.pusher()
    for number in range(count):
        pusher.send(COLOUR, frame=number)
    daemon.settle(count)
    return daemon, lambda: daemon.connect(zmq.REP, address)


def next_number(hub):
    return json.loads(hub.recv_multipart()[1])["frame"]


def test_a_hub_is_sent_no_more_than_it_asks_for_and_gets_all_past_a_stop(start, tmp_path):
    daemon, open_hub = hub_of(start, tmp_path, 100)
    hub = open_hub()
    for number in range(100):
        assert next_number(hub) == number
        if number == 10:
            assert daemon.status()["publish"]["sent"] < 20  # 11, unless this machine stalls
            daemon.process.terminate()
        hub.send(b"OK")


def test_a_hub_that_pauses_misses_nothing_and_one_that_restarts_is_served_again(start, tmp_path):
    daemon, open_hub = hub_of(start, tmp_path, 30)
    hub = open_hub()
    daemon.wait_for(lambda status: status["publish"]["sent"] >= 2)
    for number in range(20):
        assert next_number(hub) == number
        hub.send(b"OK")
    next_number(hub)
    hub.close(0)
    hub = open_hub()
    daemon.process.terminate()
    while next_number(hub) < 29:
        hub.send(b"OK")
    assert daemon.process.wait(TIMEOUT) == 0
    assert re.search(r"without a reply .*: [2-9] so far", daemon.log.partition("stopping")[2])


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32"])
def test_colour_of_each_depth_goes_out_as_bgr(start, dtype, tmp_path):
    address, image = f"ipc://{tmp_path}/out", noise((5, 7, 3), dtype)
    daemon = start("--chain", "copy", publish=f"{address}?dialect=imagezmq")
    results = daemon.subscriber(address=address).socket
    daemon.pusher().send(image)
    assert results.recv_multipart()[-1] == image[..., ::-1].tobytes()


@pytest.mark.parametrize(
    "keys",
    [
        {"htype": "array-1.0", "shape": [4, 6], "encoding": ""},
        {"htype": ["array-1.0"], "shape": [6, 4]},
        {"htype": "chunk-1.0", "shape": [6, 4]},
        {"htype": "array-1.0", "shape": [4, 6], "endianness": "big"},
        {"htype": "array-1.0", "shape": [4, 6], "endianess": "big"},
    ],
)
def test_array_1_0_in_each_of_its_forms(daemon, keys):
    image, meta = noise((4, 6)), {"timeStamp": 1.5, "ndattr": {"Gain": 2}}
    header = json.dumps({"type": "uint16", "frame": 9, **keys, **meta}).encode()
    results = daemon.subscriber()
    daemon.pusher().socket.send_multipart(
        [header, image.astype(">u2" if "big" in keys.values() else "<u2")]
    )
    result = results.receive()
    np.testing.assert_array_equal(result.image, image)
    assert (result.header["frame"], result.header["meta"]) == (9, meta)


def test_adzmq_attributes_that_are_not_json_never_cost_the_pixels(daemon):
    results, push, image = daemon.subscriber(), daemon.pusher().socket, noise((4, 6))
    values = {
        b"nan": None,
        b"-nan": None,
        b"inf": None,
        b"-inf": None,
        b"\0": None,  # an 8-bit integer is written as a character
        b'"': None,
        b",": None,
        rb'"C:\data\new"': r"C:\data\new",
        b'"D:\\"': "D:\\",
        b'"a 5" lens, {"': 'a 5" lens, {',
        b'"5 \xb5m"': "5 ?m",
        b'"a\0b"': "a?b",
        b'"\\%b"' % ("µ" * 3000).encode(): "\\" + "µ" * 3000,
    }
    cases = [
        (
            b'"Gain":2,"Odd":%b,"shape":"","T":0.5' % text,
            {"Gain": 2, "Odd": value, "shape": "", "T": 0.5},
        )
        for text, value in values.items()
    ]
    for number, (attributes, expected) in enumerate(cases):
        push.send_multipart([adzmq_header(image, number, attributes), image])
        assert daemon.settle(number + 1)["frames"]["processed"] == number + 1
        result = results.receive()
        np.testing.assert_array_equal(result.image, image)
        assert result.header["frame"] == number
        assert result.header["meta"] == {"timeStamp": 1.5, "ndattr": expected}

    push.send_multipart([adzmq_header(image, 20, b"", time=b"nan"), image])
    assert results.receive().header["meta"] == {"timeStamp": None, "ndattr": {}}
    many = b",".join(b'"%d":"%b"' % (name, b"\\" * 999) for name in range(40))
    for too_large in b'"Long":"%b"' % (b"x" * 70000), many:  # the second grows when it is escaped
        push.send_multipart([adzmq_header(image, 21, too_large), image])
        result = results.receive()
        np.testing.assert_array_equal(result.image, image)
        assert "64 KiB" in result.header["meta"]["omitted"]


def test_white_space_and_long_names_in_a_loose_adzmq_header_change_nothing(daemon):
    results, push, image = daemon.subscriber(), daemon.pusher().socket, noise((4, 6))
    name = "n" * 2000
    clean = adzmq_header(image, 7, rb'"a":nan,"%b":"C:\data"' % name.encode())
    headers = [clean + end for end in (b"", b"\n", b"\0", b"\r\n\0")] + [
        b" " + clean,
        clean.replace(b'"ndattr":', b'"ndattr": '),
        clean.replace(b'":', b'" :\t').replace(b",", b" ,\n  "),
        clean.replace(b"{", b"{\n  ").replace(b"}", b"\n}"),
    ]
    for count, header in enumerate(headers, 1):
        push.send_multipart([header, image])
        assert daemon.settle(count)["frames"]["processed"] == count, header[:200]
        result = results.receive()
        np.testing.assert_array_equal(result.image, image)
        assert result.header["frame"] == 7
        assert result.header["meta"] == {"timeStamp": 1.5, "ndattr": {"a": None, name: r"C:\data"}}


def test_array_1_0_goes_out_as_adzmq_needs_it(start, tmp_path):
    address, image = f"ipc://{tmp_path}/out", noise((4, 6))
    daemon = start("--chain", "copy", publish=f"{address}?dialect=array-1.0")
    viewer = daemon.subscriber("{", address).socket
    daemon.pusher().send(image, frame=3, meta="x" * 5000)
    header, pixels = viewer.recv_multipart()
    assert (
        json.loads(header).items()
        >= {"htype": "array-1.0", "shape": [4, 6], "type": "uint16", "frame": 3}.items()
    )
    assert len(header) < 1024 and pixels == image.tobytes()


def test_a_dectris_series_keeps_its_order_however_it_is_compressed(daemon):
    results, push = daemon.subscriber(), daemon.pusher().socket
    series = [
        (noise(shape, dtype, seed) >> (seed % 2 * 7), algorithm)
        for dtype in ("uint8", "uint16", "uint32")
        for seed, shape in enumerate([(301, 517), (64, 64), (1, 3), (33, 35)])
        for algorithm in ("bslz4", "lz4", None)
    ]
    push.send(dectris("start", pixel_mask={"a": channel(noise((9, 9), "uint32"))}, count_time=0.5))
    for number, (image, algorithm) in enumerate(series):
        push.send(
            dectris(
                image_id=number,
                data={"threshold_1": channel(image, algorithm)},
                user_data={"µ": [-3, 0.25, None, True]},
            )
        )
    push.send(dectris("end"))
    for number, (image, _) in enumerate(series):
        result = results.receive()
        np.testing.assert_array_equal(result.image, image, strict=True)
        assert result.header["frame"] == number
        assert result.header["meta"] == {
            "series_id": 5,
            "image_id": number,
            "channel": "threshold_1",
            "user_data": {"µ": [-3, 0.25, None, True]},
        }
    assert daemon.settle(len(series))["frames"]["received"] == len(series)


def test_further_dectris_channels_are_streams_of_their_own(daemon):
    results, images = daemon.subscriber(), noise((2, 5, 5))
    daemon.pusher().socket.send(
        dectris(image_id=0, data={"low": channel(images[0]), "high": channel(images[1], "bslz4")})
    )
    found = {result.topic: result.image for result in (results.receive(), results.receive())}
    np.testing.assert_array_equal([found["default/main/"], found["default.high/main/"]], images)


def test_damage_is_rejected_by_name_and_the_next_frame_is_well(start, tmp_path):
    address = f"ipc://{tmp_path}/in"
    daemon = start("--chain", "copy", "--max-frame", "1M", ingest=f"rep+bind:{address}")
    request, image = daemon.connect(zmq.REQ, address), noise((40, 40)) >> 9
    good, huge = pack(image, "bslz4"), np.broadcast_to(image[0, 0], (30000, 30000))
    jpeg = cv2.imencode(".jpg", np.zeros((2000, 2000), "u1"))[1].tobytes()

    def of(*arguments):
        return [dectris(data={"a": channel(*arguments)})]

    for parts, cause in [
        ([of(image)[0][:-5]], "truncated"),
        ([dectris("imgae")], '"image"'),
        ([dectris()], "channels"),
        ([dectris()[:3] + b"\xa1\x61a\x9b" + b"\x7f" * 8], "truncated"),
        ([dectris()[:3] + b"\xa1\x61a" + b"\x81" * 1000], "nested"),
        ([dectris(user_data=["\1" * 30000] * 3)], "64 KiB of text"),
        (of(image, "zstd", good), "zstd"),
        (of(image, "bslz4", good[:-9]), "bslz4 data is truncated or damaged"),
        (
            of(image, "lz4", good[:16] + b"\xff" * 50 + good[66:]),
            "lz4 data is truncated or damaged",
        ),
        (of(image, "bslz4", struct.pack(">Q", 1 << 60) + good[8:]), "would expand"),
        (of(huge, "lz4", struct.pack(">Q", huge.nbytes) + good[8:]), "--max-frame"),
        ([b'{"msg":1}', jpeg], "--max-frame"),
        ([b'{"msg":1}', b"GIF89a" * 9], "JPEG"),
        ([b'{"htype":"array-1.0","shape":[1,1],"type":"uint8","encoding":"blosc"}', b"1"], "blosc"),
        (
            [b'{"htype":"array-1.0","shape":[1,1],"endianness":"big","endianess":"little"}', b"1"],
            "only one",
        ),
        (
            [b'{"htype":"array-1.0","shape":[1,1],"ndattr":{"a":nan},"endianess":"big"}', b"12"],
            "JSON",
        ),
        ([b""], "1 part"),
    ]:
        request.send_multipart(parts)
        assert cause in request.recv_string(), cause
    for parts in [dectris("start", user_data="x" * 70000)], of(image, "bslz4"), [dectris("end")]:
        request.send_multipart(parts)
        assert request.recv() == b"OK"
    assert daemon.status()["frames"]["processed"] == 1


def test_a_stream_that_drops_still_makes_results_while_unpacking_is_too_slow(start):
    daemon = start("--chain", "copy", "--memory", "16M", "--overflow", "drop")
    client, push, image = (
        daemon.client().subscribe(mode="latest", credit=0),
        daemon.pusher().socket,
        np.ones((700, 700), "u2"),
    )
    message = dectris(data={"a": channel(image, "bslz4")})
    for _ in range(300):
        push.send(message)
    frames = daemon.settle(300)["frames"]
    client.send("credit", credit=1)
    assert frames["processed"] and frames["dropped"] and (client.receive().image == 1).all()
