"""Valid input of every kind, for each fuzzer to start from."""

import io
import json
import struct
from pathlib import Path

import cv2
import numpy as np
from cases import OTHERS, STENCILS
from detector import adzmq_header, channel, dectris, v1_image, v1_start
from harness import noise

IMAGE = noise((9, 12)) >> 9
CONFIG = Path(__file__).resolve().parents[2] / "config"


def text(**keys):
    return json.dumps(keys).encode()


def parts(*each):
    return b"\n--\n".join(map(bytes, each))


def record(kind, tail=b""):
    head = struct.pack(
        "<2I4Q4I8s16s", kind, len(tail), 1, 1, 0, 8, 2, 2, 1, 0, b"uint16", b"Mono12"
    )
    return head.ljust(168, b"\0") + tail


def action(kind, number, data=b""):
    return struct.pack("<BH", kind, number) + data


def npy(*arrays, version=(1, 0)):
    file = io.BytesIO()
    for array in arrays:
        np.lib.format.write_array(file, array, version)
    return file.getvalue().removeprefix(np.lib.format.MAGIC_PREFIX)  # the fuzzer adds it


def table_record(rows, extension, meta):
    sizes = len(extension + meta), 1, 1, 0, 16 * rows, 2, rows, 1, 0
    head = struct.pack("<2I4Q4I8s16s2I", 6, *sizes, b"float64", b"", 11, len(extension))
    return head.ljust(168, b"\0") + extension + meta


TABLE_KEYS = {"columns": ["x", "y"], "unit": "um"}
HEADERS = [
    text(
        shape=[9, 12], dtype=">u2", stream="cam1", frame=7, time_ns=10**18, meta={"a": [1.5, "é"]}
    ),
    text(shape=[2, 3, 4], format="BGRa8", stride=16),
    text(shape=[3, 5], format="BayerRG12p"),
    text(shape=[1, 1], dtype="uint8", output="main", instance="a", seq=1, missing=0, revision=1)[
        :-1
    ]
    + b',"received_ns":1,"origin":[1,2],"binning":2,"packed_width":5,"thresholds":[1.5,3]}',
    text(shape=[0, 2], dtype="float64", instance="a", level=2.5, **TABLE_KEYS),
    text(shape=[40000, 2], dtype="float32", truncated=10**6, **TABLE_KEYS),
]
MESSAGES = [
    text(rimlight=1, type="hello", stream="cam1", again=True),
    text(rimlight=1, type="subscribe", topic="a/b", mode="latest", credit=3, sampled=True),
    text(rimlight=1, type="ack", id=2, outcome="dropped", reason="why"),
    text(rimlight=1, type="calibrate", stream="a", name="b", frames=3),
    text(rimlight=1, type="add", name="edges", streams=["cam1", "cam2"]),
    text(rimlight=1, type="remove", name="edges"),
    text(rimlight=1, type="reset", name="edges", stream="cam1"),
    text(rimlight=1, type="reload"),
    text(rimlight=1, type="history", name="edges"),
    text(rimlight=1, type="ping", local="/a", instance="b", seq=1, missing=2),
    text(rimlight=1, type="subscribe", topic="a/b", tables=True),
]
SEEDS = {
    "chain": [
        *(f"gray | {stage} | sobel".encode() for stage in STENCILS + OTHERS),
        b"debayer | gray | gaussian sigma=1.5 border=zero | canny high=98% norm=l2\ncanny.low=5%",
        b"flatfield dark=ab flat=cd pedestal=1 type=uint16 | median | median\nmedian:2.size=5",
        b"bin | profile axis=y mode=sum",
        b"crop x=1 | windows list=0,0,3,1.5,-2,1,9,9\nwindows.list=none windows.grid=1,0,1.5,2,1",
        b"windows file=ab above=2.5\nwindows.pixel=1um",
    ],
    "dialects": [
        parts(HEADERS[0], IMAGE),
        parts(b"cam1/main/", HEADERS[0], IMAGE),
        parts(text(msg="pi", dtype="uint16", shape=IMAGE.shape), IMAGE),
        parts(text(msg={"a": 1}), cv2.imencode(".jpg", noise((9, 12, 3), "uint8"))[1]),
        parts(text(htype=["array-1.0"], type="uint16", shape=[12, 9], frame=1, ndattr={}), IMAGE),
        parts(text(htype="array-1.0", type="uint16", shape=[9, 12], endianness="big"), IMAGE),
        parts(adzmq_header(IMAGE, 1, rb'"a":nan,"b":"C:\data","c":1'), IMAGE),
        parts(*v1_start(nimages=2, ntrigger=3, trigger_mode="ints")),
        *(parts(*v1_image(IMAGE, 1, how), b"note") for how in ("<", "lz4<", "bs16-lz4<")),
        dectris("start", number_of_images=4, count_time=0.5, names=["a", None, True, -4]),
        *(
            dectris(image_id=1, time=[1, 2], data={"a": channel(IMAGE, how), "b": channel(IMAGE)})
            for how in (None, "lz4", "bslz4")
        ),
    ],
    "header": HEADERS,
    "messages": [
        *MESSAGES,
        *(record(1, message + b"\0body") for message in MESSAGES),
        record(4, b'{"a":1}') + record(7) + record(6, b"no json"),
        record(1, text(rimlight=1, type="chain", revision=1, header=TABLE_KEYS) + b"\0spots")
        + table_record(3, struct.pack("<dQ", 2.5, 9), b"[1]")
        + table_record(0, b"", b""),
    ],
    "npy": [
        npy(IMAGE, IMAGE.astype(">f4")),
        npy(np.asfortranarray(noise((2, 3, 5, 3))), version=(2, 0)),
        npy(noise((2, 3, 5), "uint8"), version=(3, 0)),
    ],
    "queue": [
        action(0, len(record(7) * 2), record(7) * 2) + action(4, 1, b"\0") + action(1, 4),
        action(5, 60_000) * 6 + action(2, 30_000) + action(3, 128, b"\1" * 8) + action(5, 9),
    ],
    "scan": [text(exposure=5, stage={"a/b~": [1.5, True, {"x": None}]}), IMAGE.tobytes()],
    "settings": [
        *(path.read_bytes() for path in sorted(CONFIG.glob("*.ini"))),
        b"\xef\xbb\xbf[Daemon]\r\n Max_Frame = '1 MiB' ; c\r\nstall: 2s\nallow = 10.0.0.0/8, ::1\n"
        b"publish = req+connect:ipc://a?topic=a/main&dialect=imagezmq&hwm=3\nqueues=3\n",
    ],
    "windows": [
        b"1,2,3,4\n# a comment\n5.5,-6,7e1,8\n",
        b'Lenslets\r\n\r\nName;H;W (px);"Y";X\r\n"a;""b""\nc";4;3,5;2,125;1\r\n;;;;\r\n',
        "left\ttop\twidth\theight\tx\n1\t2\t3\t4\t5".encode("utf-16"),
        b"# x y w h\n 1  2  3  4\n",
    ],
}
