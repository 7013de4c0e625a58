"""Decompresses the data of areaDetector's NDPluginCodec, never to more than the frame's size."""

import io
from typing import Any

import bitshuffle
import blosc
import lz4.block
import numpy as np
from PIL import Image

from rimlight.epics._ntndarray import Decompress

BITSHUFFLE_BLOCK_BYTES = 8192


def _check_size(actual: int, expected: int) -> None:
    if actual != expected:
        raise ValueError(f"{expected:,} bytes were expected, but there are {actual:,}")


def _lz4(data: bytes, dtype: np.dtype[Any], count: int) -> Any:
    return lz4.block.decompress(data, uncompressed_size=count * dtype.itemsize)


def _bslz4(data: bytes, dtype: np.dtype[Any], count: int) -> Any:
    # bitshuffle trusts the length before each block, and would read past the end of damaged data.
    # The last pixels, which do not fill a group of eight, follow the blocks uncompressed.
    end = 0
    for _ in range(0, (count - count % 8) * dtype.itemsize, BITSHUFFLE_BLOCK_BYTES):
        end += 4 + int.from_bytes(data[end : end + 4], "big")
    _check_size(len(data), end + count % 8 * dtype.itemsize)
    return bitshuffle.decompress_lz4(np.frombuffer(data, np.uint8), (count,), dtype)


def _blosc(data: bytes, dtype: np.dtype[Any], count: int) -> Any:
    _check_size(int.from_bytes(data[4:8], "little"), count * dtype.itemsize)  # from its header
    return blosc.decompress(data)


def _jpeg(data: bytes, dtype: np.dtype[Any], count: int) -> Any:
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
        _check_size(image.width * image.height * len(image.getbands()), count * dtype.itemsize)
        return image.tobytes()


CODECS: dict[str, Decompress] = {"lz4": _lz4, "bslz4": _bslz4, "blosc": _blosc, "jpeg": _jpeg}
