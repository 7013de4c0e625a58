"""Builds the messages of ADZMQ and of DECTRIS detectors, with cbor2 and the real compressors."""

import json
import struct

import pytest

cbor2 = pytest.importorskip("cbor2")


def pack(image, algorithm, block=2048):
    head, data = struct.pack(">QI", image.nbytes, block), image.tobytes()
    if algorithm == "bslz4":
        bitshuffle = pytest.importorskip("bitshuffle")
        return head + bitshuffle.compress_lz4(image, block // image.itemsize).tobytes()
    for start in range(0, len(data), block):
        plain = data[start : start + block]
        packed = min(
            plain, pytest.importorskip("lz4.block").compress(plain, store_size=False), key=len
        )
        head += struct.pack(">I", len(packed)) + packed
    return head


def channel(image, algorithm=None, packed=None):
    pixels = (
        cbor2.CBORTag(56500, [algorithm, image.itemsize, packed or pack(image, algorithm)])
        if algorithm
        else image.tobytes()
    )
    return cbor2.CBORTag(
        40, [list(image.shape), cbor2.CBORTag({1: 64, 2: 69, 4: 70}[image.itemsize], pixels)]
    )


def dectris(kind="image", **keys):
    return b"\xd9\xd9\xf7" + cbor2.dumps({"type": kind, "series_id": 5, **keys})


def v1_part(htype, **keys):
    return json.dumps({"htype": htype, **keys}).encode()


def v1_start(series=5, **configuration):
    first = v1_part("dheader-1.0", series=series, header_detail="basic")
    return [first, json.dumps(configuration).encode()]


def v1_image(image, frame, encoding="<", series=5, packed=None):
    stored = image.astype(image.dtype.newbyteorder(encoding[-1]))
    if packed is None and encoding.startswith("bs"):
        packed = pack(stored, "bslz4")
    elif packed is None and encoding.startswith("lz4"):
        packed = pytest.importorskip("lz4.block").compress(stored.tobytes(), store_size=False)
    elif packed is None:
        packed = stored.tobytes()
    description = {"shape": image.shape[::-1], "type": str(image.dtype), "encoding": encoding}
    return [
        v1_part("dimage-1.0", series=series, frame=frame, hash=""),
        v1_part("dimage_d-1.0", size=len(packed), **description),
        packed,
        v1_part("dconfig-1.0", start_time=10, stop_time=30, real_time=20),
    ]


def v1_end(series=5):
    return [v1_part("dseries_end-1.0", series=series)]


def adzmq_header(image, frame, attributes, time=b"1.5"):
    """The attributes are inserted unchanged, because ADZMQ escapes nothing."""
    return (
        b'{"htype":"array-1.0", "type":"%b", "shape":[%d,%d], "frame":%d, "timeStamp":%b, '
        b'"encoding":"", "ndattr":{%b}}'
    ) % (str(image.dtype).encode(), *image.shape, frame, time, attributes)
