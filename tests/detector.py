"""Messages of DECTRIS stream V2, made with cbor2 and the real compressors."""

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
