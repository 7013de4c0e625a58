"""Turns the fields of an areaDetector's NTNDArray into a frame. A refusal is a ValueError."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rimlight._wire import Json
from rimlight.epics._reading import EPICS_EPOCH_NS

# Takes the compressed bytes, and the type and the number of the pixels.
Decompress = Callable[[bytes, np.dtype[Any], int], bytes | NDArray[Any]]

MONO, BAYER, RGB1, RGB2, RGB3 = range(5)
COLOUR_MODES = dict(
    enumerate(["Mono", "Bayer", "RGB1", "RGB2", "RGB3", "YUV444", "YUV422", "YUV411"])
)
COLOUR_AXES = {RGB1: 2, RGB2: 1, RGB3: 0}  # in numpy's order, which is the reverse of `dimension`
BAYER_FORMATS = ("BayerRG", "BayerGB", "BayerGR", "BayerBG")  # in the order of BayerPattern

# The scalar types of pvAccess by their numbers, with pvAccess's and numpy's names.
PIXEL_TYPES = {
    1: ("byte", "int8"),
    2: ("short", "int16"),
    3: ("int", "int32"),
    4: ("long", "int64"),
    5: ("ubyte", "uint8"),
    6: ("ushort", "uint16"),
    7: ("uint", "uint32"),
    8: ("ulong", "uint64"),
    9: ("float", "float32"),
    10: ("double", "float64"),
}
CONVERSIONS = {"int8": "int16", "float64": "float32"}


def _plain(value: Any) -> Any:
    """areaDetector puts a bare value into a variant, and pvapy a structure around the value."""
    return value.get("value", value) if isinstance(value, dict) else value


def _time_ns(stamp: Json) -> int:
    return int(stamp["secondsPastEpoch"] * 10**9 + stamp["nanoseconds"])


def _decompressed(
    fields: Json, count: int, codecs: Mapping[str, Decompress], max_bytes: int
) -> NDArray[Any]:
    name, type_number = fields["codec"]["name"], _plain(fields["codec"]["parameters"])
    if name not in codecs:
        raise ValueError(f"the codec {name!r} is not supported; use {', '.join(codecs)} or none")
    if not isinstance(type_number, int) or type_number not in PIXEL_TYPES:
        raise ValueError(f"codec.parameters is {type_number!r}; it must give the pixels' type")
    dtype = np.dtype(PIXEL_TYPES[type_number][1])
    if count * dtype.itemsize > max_bytes:
        raise ValueError(
            f"{count * dtype.itemsize:,} bytes exceed the daemon's limit of {max_bytes:,}; "
            "raise its --max-frame"
        )
    try:
        return np.frombuffer(codecs[name](fields["value"].tobytes(), dtype, count), dtype)
    except Exception as error:  # each library has its own exceptions
        raise ValueError(f"the {name} data cannot be decompressed: {error}") from None


def _arranged(image: NDArray[Any], mode: Any) -> NDArray[Any]:
    if mode not in range(RGB3 + 1):
        name = COLOUR_MODES.get(mode, mode) if isinstance(mode, int) else mode
        raise ValueError(
            f"the ColorMode {name} is not supported; use Mono, Bayer, RGB1, RGB2 or RGB3"
        )
    if mode in (MONO, BAYER) and image.ndim <= 2:
        return np.atleast_2d(image)
    if mode in COLOUR_AXES and image.ndim == 3 and image.shape[COLOUR_AXES[mode]] == 3:
        return np.moveaxis(image, COLOUR_AXES[mode], 2)
    raise ValueError(
        f"the dimensions {list(reversed(image.shape))} do not fit the ColorMode "
        f"{COLOUR_MODES[mode]}; check that attribute"
    )


def _bayer_format(image: NDArray[Any], pattern: Any) -> str:
    if pattern not in range(len(BAYER_FORMATS)) or image.dtype.name not in ("uint8", "uint16"):
        raise ValueError(
            f"a Bayer frame has {image.dtype} pixels and the BayerPattern {pattern}; "
            "it needs uint8 or uint16, and a BayerPattern from 0 to 3"
        )
    return f"{BAYER_FORMATS[int(pattern)]}{8 * image.itemsize}"


def decode(
    fields: Json, codecs: Mapping[str, Decompress], max_bytes: int
) -> tuple[NDArray[Any], Json]:
    """Returns the image, and the keys for `Producer.send`."""
    meta = {item["name"]: _plain(item["value"]) for item in fields.get("attribute") or []}
    shape = [dimension["size"] for dimension in reversed(fields["dimension"] or [])]
    if not shape or min(shape) < 1 or not isinstance(fields["value"], np.ndarray):
        raise ValueError(f"the array is empty; its dimensions are {shape[::-1]}")
    count, pixels = math.prod(shape), fields["value"]
    if fields["codec"]["name"]:
        pixels = _decompressed(fields, count, codecs, max_bytes)
    if pixels.size != count:
        raise ValueError(f"the dimensions {shape[::-1]} need {count:,} values, not {pixels.size:,}")
    pixels = pixels.astype(CONVERSIONS.get(pixels.dtype.name, pixels.dtype), copy=False)
    mode = meta.get("ColorMode", MONO)
    image = _arranged(pixels.reshape(shape), mode)
    time_ns = _time_ns(fields.get("timeStamp") or fields["dataTimeStamp"])
    return image, {
        "frame": fields["uniqueId"] % 2**32,
        "time_ns": time_ns if time_ns > EPICS_EPOCH_NS else None,
        "meta": {"dataTimeStamp_ns": _time_ns(fields["dataTimeStamp"]), **meta},
        "format": _bayer_format(image, meta.get("BayerPattern")) if mode == BAYER else "",
    }
