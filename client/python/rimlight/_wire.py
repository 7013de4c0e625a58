"""Messages, and the records of the local socket (docs/protocol.md)."""

import json
import struct
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rimlight._fields import FIELDS

Json = dict[str, Any]

MESSAGE, POOL, POOL_GONE, FRAME, ACK, RESULT, RELEASE = range(1, 8)
HAS_FRAME, HAS_TIME = 1, 2
OUTCOMES = ("processed", "rejected", "dropped")
ENDED: Json = {"type": "bye"}
PACKET_BYTES = 128 << 10

RECORD = struct.Struct("<2I4Q4I8s16s2I2Q64s")
_RELEASE = struct.Struct(f"<2IQ{RECORD.size - 16}x")


class Record(NamedTuple):
    kind: int
    tail: int = 0
    id: int = 0
    pool: int = 0
    offset: int = 0
    size: int = 0
    width: int = 0
    height: int = 0
    channels: int = 0
    stride: int = 0
    dtype: bytes = b""
    format: bytes = b""
    flags: int = 0
    outcome: int = 0
    frame: int = 0
    time_ns: int = 0
    fields: bytes = b""  # laid out by FIELDS; a result's tail starts with `outcome` more bytes


_LAYOUT = slice(Record._fields.index("width"), Record._fields.index("outcome"))


def release_bytes(result: int) -> bytes:
    return _RELEASE.pack(RELEASE, 0, result)


def message_bytes(kind: str, /, **keys: Any) -> bytes:
    return json.dumps({"rimlight": 1, "type": kind, **keys}).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(
        f"meta or a point cannot hold a {type(value).__name__}; use numbers, text, lists and dicts"
    )


def to_json(value: object) -> bytes:
    """A user's value, which may hold numpy's numbers and arrays."""
    return json.dumps(value, default=_plain).encode()


def message_of(record: Record, tail: bytes) -> Json:
    """A record in the form of the serve endpoint's messages, with any further "parts"."""
    if record.kind == RESULT:
        return {"type": "result", "record": record, "tail": tail}
    if record.kind == ACK:
        return {
            "type": "ack",
            "id": record.id,
            "outcome": OUTCOMES[record.outcome],
            "reason": tail.decode(),
        }
    if record.kind == MESSAGE:
        text, _, body = tail.partition(b"\0")
        return {**json.loads(text), "parts": [body]}
    return {"type": "unknown"}


# Some fields are in every result. The others seldom change, so their decoded values are cached.
_CONSTANT = sorted((row for row in FIELDS if not row[3] and not row[4]), key=lambda row: row[2])
_CONSTANT_KEYS = [key for key, *_ in _CONSTANT]
_CONSTANT_LAYOUT = struct.Struct(f"<{len(_CONSTANT)}Q")


@lru_cache(64)
def _description(layout: tuple[Any, ...], optional: bytes) -> tuple[Json, list[str]]:
    """The keys that describe the pixels, and which of them hold lists."""
    width, height, channels, _, dtype, format, flags = layout
    keys: Json = {
        "shape": [height, width, channels][: 2 + (channels > 1)],
        "dtype": dtype.rstrip(b"\0").decode(),
    }
    if format[0]:
        keys["format"] = format.rstrip(b"\0").decode()
    fields = bytes(_CONSTANT_LAYOUT.size) + optional
    for key, field, offset, flag, condition in FIELDS:
        if flag & flags or (condition and any(fields[condition])):
            values = field.unpack_from(fields, offset)
            keys[key] = list(values) if len(values) > 1 else values[0]
    return keys, [key for key, value in keys.items() if isinstance(value, list)]


def header_of(record: Record, tail: bytes) -> Json:
    """A result's header, without its names and the keys that came with the `chain` message."""
    fields, meta = record.fields + tail[: record.outcome], tail[record.outcome :]
    keys, lists = _description(record[_LAYOUT], fields[_CONSTANT_LAYOUT.size :])
    header = {**keys, "frame": record.frame, "time_ns": record.time_ns}
    header.update(zip(_CONSTANT_KEYS, _CONSTANT_LAYOUT.unpack_from(fields), strict=False))
    for key in lists:
        header[key] = header[key][:]
    if meta:
        try:
            header["meta"] = json.loads(meta)
        except (ValueError, RecursionError):  # the daemon does not validate meta
            header["meta"] = meta.decode(errors="replace")
    return header
