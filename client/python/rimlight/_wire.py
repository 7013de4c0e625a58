"""Messages, and the records of the local socket (docs/protocol.md)."""

import json
import struct
from typing import Any, NamedTuple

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


def release_bytes(result: int) -> bytes:
    return _RELEASE.pack(RELEASE, 0, result)


def message_bytes(kind: str, /, **keys: Any) -> bytes:
    return json.dumps({"rimlight": 1, "type": kind, **keys}).encode()


def message_of(record: Record, tail: bytes) -> Json:
    """A record in the form of the serve endpoint's messages, with any further "parts"."""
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
    return {
        "type": "result" if record.kind == RESULT else "unknown",
        "record": record,
        "tail": tail,
    }


def header_of(record: Record, tail: bytes) -> Json:
    """A result's header, without its names and the keys that came with the `chain` message."""
    header: Json = {
        "shape": [record.height, record.width, record.channels][: 2 + (record.channels > 1)],
        "dtype": record.dtype.rstrip(b"\0").decode(),
        "frame": record.frame,
        "time_ns": record.time_ns,
    }
    if record.format[0]:
        header["format"] = record.format.rstrip(b"\0").decode()
    fields, meta = record.fields + tail[: record.outcome], tail[record.outcome :]
    for key, layout, offset, flag, condition in FIELDS:
        if flag & ~record.flags or (condition and not any(fields[condition])):
            continue
        values = layout.unpack_from(fields, offset)
        header[key] = list(values) if len(values) > 1 else values[0]
    if meta:
        try:
            header["meta"] = json.loads(meta)
        except (ValueError, RecursionError):  # the daemon does not validate meta
            header["meta"] = meta.decode(errors="replace")
    return header
