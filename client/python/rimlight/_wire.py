"""Messages, and the records of the local socket (docs/protocol.md)."""

import json
import struct
from typing import Any, NamedTuple

Json = dict[str, Any]

MESSAGE, POOL, POOL_GONE, FRAME, ACK, RESULT, RELEASE = range(1, 8)
HAS_FRAME, HAS_TIME, HAS_THRESHOLDS = 1, 2, 4
OUTCOMES = ("processed", "rejected", "dropped")
RECORD = struct.Struct("<2I4Q4I8s16s2I6Q4i2d")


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
    received_ns: int = 0
    seq: int = 0
    missing: int = 0
    revision: int = 0
    binning: int = 0
    origin_y: int = 0
    origin_x: int = 0
    packed_width: int = 0
    low: float = 0
    high: float = 0


def message_bytes(kind: str, /, **keys: Any) -> bytes:
    return json.dumps({"rimlight": 1, "type": kind, **keys}).encode()


def message_of(record: Record, tail: bytes) -> Json:
    """A record in the form of the serve endpoint's messages, with further "parts"."""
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
        "meta": tail,
    }


def header_of(record: Record, meta: bytes) -> Json:
    """A result's header, but for its names."""
    header: Json = {
        "shape": [record.height, record.width, record.channels][: 2 + (record.channels > 1)],
        "dtype": record.dtype.rstrip(b"\0").decode(),
        "frame": record.frame,
        "time_ns": record.time_ns,
        "received_ns": record.received_ns,
        "seq": record.seq,
        "missing": record.missing,
        "revision": record.revision,
    }
    if record.format[0]:
        header["format"] = record.format.rstrip(b"\0").decode()
    if record.binning:
        header.update(origin=[record.origin_y, record.origin_x], binning=record.binning)
    if record.packed_width:
        header["packed_width"] = record.packed_width
    if record.flags & HAS_THRESHOLDS:
        header["thresholds"] = [record.low, record.high]
    if meta:
        try:
            header["meta"] = json.loads(meta)
        except (ValueError, RecursionError):  # the daemon passes it on unread
            header["meta"] = meta.decode(errors="replace")
    return header
