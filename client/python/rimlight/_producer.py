"""Sends frames and receives their acks. Unacknowledged frames are resent after a restart."""

import json
import logging
import math
import operator
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from rimlight import _native, _wire
from rimlight._connection import Connection, deadline_after, spin_setting
from rimlight._errors import Error, Rejected
from rimlight._slots import Buffer, Slots
from rimlight._wire import RECORD, Json, to_json

META_BYTES_MAX = 63 << 10
ASK_PERIOD_S = 0.1
TYPES = {"u1", "u2", "i2", "u4", "i4", "f4"}


class Ack(NamedTuple):
    """The daemon's acknowledgement of a frame. A rejection can arrive before earlier acks."""

    position: int  # how many frames the producer sent before it
    outcome: str  # "processed", "rejected" or "dropped"
    reason: str


def _whole(name: str, value: int, bits: int) -> int:
    if not 0 <= operator.index(value) < 1 << bits:
        raise ValueError(f"{name} is {value}; give a whole number from 0 to below 2**{bits}")
    return int(value)


@lru_cache(64, typed=True)
def _layout(dtype: np.dtype[Any], format: str, stride: int, *shape: int) -> Json:
    sides = [_whole("a side", side, 32) for side in shape]
    if len(sides) not in (2, 3):
        raise ValueError(
            f"the shape is {tuple(sides)}; give (height, width) or (height, width, channels)"
        )
    return {
        "shape": sides,
        "dtype": None if format and dtype.itemsize == 1 else dtype.str,
        "format": format,
        "stride": _whole("stride", stride, 32),
    }


class Producer:
    """Sends the frames of one stream. Leaving its `with` block waits for every ack.

    `at` is the daemon's serve address; None means RIMLIGHT_AT, or else tcp://127.0.0.1:5557.
    Timeouts are seconds, and None has no limit. Only one thread at a time may use a producer.

    `on_ack` is called for each frame, from within later calls. Without it, a rejected frame makes a
    later `send`, `commit` or `flush` raise Rejected, after that call has done its own work.

    With `spin`, calls wait without sleeping, which takes a core. None means RIMLIGHT_SPIN.
    """

    def __init__(
        self,
        at: str | None = None,
        stream: str = "default",
        *,
        timeout: float | None = 5,
        on_ack: Callable[[Ack], None] | None = None,
        spin: bool | None = None,
    ) -> None:
        self.counts = dict.fromkeys(("sent", *_wire.OUTCOMES), 0)
        self.warning = ""  # set if the stream already had a producer when this one connected
        self._stream, self._on_ack = stream, on_ack
        self._welcomed = self._reserving = False
        self._credit = self._max_frame = self._next_number = 0
        self._slots: Slots | None = None
        self._next_request = 0.0  # the earliest time to ask for more slots
        self._acquired: dict[int, tuple[NDArray[Any], Buffer]] = {}
        self._unsent: deque[Buffer] = deque()
        self._sent: dict[int, Buffer] = {}
        self._rejection = ""
        self._connection = Connection(at, "write", spin_setting(spin))
        deadline = deadline_after(timeout)
        try:
            while not self._welcomed:
                self._handle(self._connection.receive(deadline))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Producer":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self.flush()
        finally:
            self.close()

    def close(self) -> None:
        """Does not wait, so call `flush` first or frames may be lost."""
        self._connection.close()

    def fileno(self) -> int:
        """A file descriptor for your own event loop, which stays the same across restarts.

        Each time before you wait for it to become readable, call `flush(0)` and ignore Timeout.
        """
        return self._connection.fileno()

    @property
    def max_frame(self) -> int:
        """The size of the largest frame that the daemon accepts, in bytes."""
        return self._max_frame

    @property
    def slots(self) -> int:
        """After an `acquire`: how many slots are shared with the daemon, or 0 over ZeroMQ.

        The number rises when the producer needs more, and can fall when other producers do.
        """
        return self._slots.count if self._slots else 0

    def send(self, image: ArrayLike, *, timeout: float | None = None, **keys: Any) -> None:
        """Sends a copy of an array of any layout, or of bytes. `keys` are those of `commit`."""
        array = np.frombuffer(image, np.uint8) if isinstance(image, bytes) else np.asarray(image)
        buffer = self.acquire(array.shape, array.dtype, timeout=timeout)
        try:
            _native.copy(buffer, array)
            self.commit(buffer, **keys)
        finally:
            self.discard(buffer)

    def acquire(
        self, shape: Sequence[int], dtype: DTypeLike, *, timeout: float | None = None
    ) -> NDArray[Any]:
        """Waits for a free buffer, and returns an array to fill. Then `commit` or `discard` it."""
        kind = np.dtype(dtype)
        size = math.prod(shape) * kind.itemsize
        if kind.str[1:] not in TYPES:
            raise ValueError(
                f"{kind} is not supported; "
                "convert to uint8, uint16, int16, uint32, int32 or float32"
            )
        if not 0 < size <= self._max_frame:
            raise ValueError(
                f"a frame of {size:,} bytes is outside the daemon's limit; "
                f"send 1 to {self._max_frame:,}"
            )
        deadline = deadline_after(timeout)
        while message := self._connection.take():
            self._handle(message)
        while not self._can_acquire(size):
            self._handle(self._connection.receive(deadline))
        buffer = Buffer.take(self._slots, size)
        array = buffer.data.view(kind).reshape(shape)
        self._acquired[id(array)] = array, buffer
        return array

    def discard(self, array: NDArray[Any]) -> None:
        """Returns an acquired array without sending it."""
        if id(array) in self._acquired:
            self._acquired.pop(id(array))[1].release()
            self._return_recalled_pools()

    def commit(
        self,
        array: NDArray[Any],
        *,
        meta: Any = None,
        frame: int | None = None,
        time_ns: int | None = None,
        format: str = "",
        shape: Sequence[int] | None = None,
        stride: int = 0,
    ) -> None:
        """Sends an acquired array, without waiting.

        `frame` is its number, by default the one after the last. `format` is a GenICam name. For
        packed or padded rows the array holds bytes, and `shape` and `stride` describe the pixels.
        """
        if id(array) not in self._acquired:
            raise ValueError("there is no such array to commit; pass the one that acquire gave")
        layout = _layout(array.dtype, format, stride, *(array.shape if shape is None else shape))
        text = b"" if meta is None else to_json(meta)
        if len(text) > META_BYTES_MAX:
            raise ValueError(f"meta of {len(text):,} bytes exceeds the limit of {META_BYTES_MAX:,}")
        number = self._next_number if frame is None else _whole("frame", frame, 64)
        time_ns = None if time_ns is None else _whole("time_ns", time_ns, 64)
        buffer = self._acquired.pop(id(array))[1]
        buffer.index, buffer.layout, buffer.meta = self.counts["sent"], layout, text
        buffer.frame, buffer.time_ns = number, time_ns
        self.counts["sent"] += 1
        self._next_number = (number + 1) % (1 << 64)
        self._unsent.append(buffer)
        self._send_unsent()
        self._raise_rejection()

    def flush(self, timeout: float | None = None) -> None:
        """Waits until every frame has its ack."""
        deadline = deadline_after(timeout)
        self._send_unsent()
        while self._sent or self._unsent:
            self._handle(self._connection.receive(deadline))
        while not self._connection.closed and (message := self._connection.take(True)):
            self._handle(message)
        self._raise_rejection()

    def _raise_rejection(self) -> None:
        rejection, self._rejection = self._rejection, ""
        if rejection:
            raise Rejected(rejection)

    def _ensure_slots(self, size: int) -> bool:
        """Whether the slots are large enough. If not, requests larger ones when all are acked."""
        channel = self._connection.channel
        if not channel or (self._slots and size <= self._slots.size):
            return True
        if not self._reserving and not self._sent:
            self._slots, self._reserving = None, True
            self._connection.send("reserve", size=size, flexible=True)
        return False

    def _can_acquire(self, size: int) -> bool:
        if not self._welcomed or self._unsent or not self._ensure_slots(size):
            return False
        slots, held = self._slots, len(self._acquired)
        if not slots:
            return self._credit > 0
        # A slot is kept free for each acquired buffer that is not in the current pools.
        outside = held and sum(buffer.slots is not slots for _, buffer in self._acquired.values())
        has_slot = len(slots.free) > outside
        needs_more = not has_slot or (held and 2 * (held + 1) >= slots.count)
        if needs_more and slots.is_flexible and time.monotonic() >= self._next_request:
            self._next_request = time.monotonic() + ASK_PERIOD_S
            self._connection.send("reserve", more=True)  # it is not answered if there are none
        return has_slot

    def _take_pool(self, reserved: Json, pools: dict[int, memoryview]) -> None:
        memory = pools.pop(reserved["id"], None)
        if not reserved.get("more"):
            self._slots = Slots(reserved["size"], reserved.get("flexible", False))
            self._reserving = False
        if self._slots and memory:  # otherwise it has asked for larger slots since
            self._slots.add(reserved, memory)
            self._next_request = 0

    def _return_recalled_pools(self) -> None:
        if self._slots and self._slots.recalled:
            for pool in [pool for pool in self._slots.recalled if not pool.taken]:
                self._slots.recalled.remove(pool)
                self._connection.send("unreserve", id=pool.id)

    def _send_unsent(self) -> None:
        while self._welcomed and self._unsent and self._ensure_slots(self._unsent[0].data.size):
            buffer, slots = self._unsent[0], self._slots
            if not ((buffer.slots is slots or slots.free) if slots else self._credit):
                return
            if buffer.slots is not slots:
                buffer.move(slots)
            self._sent[buffer.index] = self._unsent.popleft()
            self._transmit(buffer)

    def _transmit(self, buffer: Buffer) -> None:
        layout, channel = buffer.layout, self._connection.channel
        if not channel or not buffer.pool:
            keys = {"stream": self._stream, "frame": buffer.frame, "time_ns": buffer.time_ns}
            text = json.dumps(layout | keys).encode()
            text = text[:-1] + b',"meta":' + buffer.meta + b"}" if buffer.meta else text
            self._connection.send("frame", text, buffer.data, id=buffer.index)
            self._credit -= 1
            return
        height, width, channels = [*layout["shape"], 0][:3]
        record = RECORD.pack(
            _wire.FRAME,
            len(buffer.meta),
            buffer.index,
            buffer.pool.id,
            buffer.offset,
            buffer.data.size,
            width,
            height,
            channels,
            layout["stride"],
            (layout["dtype"] or "").encode(),
            layout["format"].encode(),
            _wire.HAS_FRAME | (0 if buffer.time_ns is None else _wire.HAS_TIME),
            0,
            buffer.frame,
            buffer.time_ns or 0,
            b"",
        )
        channel.link.send(record + buffer.meta)

    def _handle(self, message: Json) -> None:
        kind, channel = message["type"], self._connection.channel
        if kind == "ack":
            self._take_ack(Ack(message["id"], message["outcome"], message.get("reason", "")))
        elif kind == "credit":
            self._credit += message["credit"]
        elif kind == "connected":
            self._connection.send("hello", stream=self._stream, again=self._max_frame > 0)
        elif kind == "welcome":
            self.warning = message.get("reason", "")
            if self.warning:
                logging.getLogger("rimlight").warning("%s", self.warning)
            self._welcomed = True
            self._credit, self._max_frame = message["credit"], message["max_frame"]
        elif kind == "reserved" and channel:
            self._take_pool(message, channel.pools)
        elif kind == "unreserve" and self._slots:
            self._slots.recall(message["id"])
        elif kind == "error":
            refused, self._reserving = self._reserving and self._unsent, False
            if not refused:
                raise Error(message["reason"])
            buffer = self._unsent.popleft()  # it is too large for the restarted daemon
            self._sent[buffer.index] = buffer
            self._take_ack(Ack(buffer.index, "rejected", message["reason"]))
        elif kind == "bye":
            self._welcomed, self._reserving, self._slots = False, False, None
            self._unsent.extendleft(reversed(self._sent.values()))
            self._sent.clear()
        self._return_recalled_pools()
        self._send_unsent()

    def _take_ack(self, ack: Ack) -> None:
        self._sent.pop(ack.position).release()
        self.counts[ack.outcome] += 1
        if self._on_ack:
            self._on_ack(ack)
        elif ack.outcome == "rejected":
            self._rejection = self._rejection or f"frame {ack.position} was rejected: {ack.reason}"
        elif ack.outcome == "dropped" and self.counts["dropped"] == 1:
            logging.getLogger("rimlight").warning(
                "frame %d was dropped, and further drops are only counted: %s",
                ack.position,
                ack.reason,
            )
