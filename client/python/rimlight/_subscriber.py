"""Receives results, and grants the daemon credit to send more."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rimlight import _native, _wire
from rimlight._channel import Channel
from rimlight._connection import Connection, deadline_after, spin_setting
from rimlight._errors import CutOff, Disconnected, Error, Timeout
from rimlight._frame import Frame
from rimlight._wire import Json

WINDOW = 8  # results in transit over ZeroMQ: enough to cover a credit's round trip
REFRESH_S = 0.1  # the minimum time that a `latest` read waits for the daemon's answer


@dataclass(slots=True)
class _Received:
    frame: Frame
    channel: Channel | None  # set if the pixels are in shared memory
    id: int


@dataclass(slots=True)
class _Position:
    """The counts that the next result has if nothing is lost."""

    instance: str
    seq: int
    missing: int
    frame: int | None = None


class Subscriber:
    """Receives one topic, STREAM or STREAM/OUTPUT. Once it exists, no result is missed.

    In mode "all" it gets every result in order, and reading slowly slows the stream. Mode
    "skip" is the same, but loses results where "all" would slow the stream. In mode
    "latest" each read asks the daemon for the newest result, and waits up to 0.1 s for the answer
    even if the timeout is shorter. Mode "sampled" is like "latest", but chooses from about 30
    frames a second, which are the same for all outputs of a stream.

    `at`, `spin` and timeouts are as for Producer. Only one thread at a time may use a subscriber.
    """

    def __init__(
        self,
        at: str | None = None,
        topic: str = "default/main",
        mode: Literal["all", "skip", "latest", "sampled"] = "all",
        *,
        timeout: float | None = 5,
        spin: bool | None = None,
    ) -> None:
        if mode not in ("all", "skip", "latest", "sampled"):
            raise ValueError(f'the mode is {mode!r}; give "all", "skip", "latest" or "sampled"')
        self._topic, self._sampled = topic, mode == "sampled"
        self._mode = "latest" if self._sampled else mode
        self._names: Json = {}  # stream, output and instance; empty while not subscribed
        self._chain_keys: Json = {}  # the header's keys that a record does not hold
        self._credit = self._pings = 0
        self._pong: Json = {}  # the answer to the most recent ping
        self._chain = self._cut_off = ""
        self._broken = ""  # the instance of a daemon that disconnected without a bye
        self._position = _Position("", 0, 0)
        self._frame_step = 1  # 0 if no gap between frame numbers counts as a loss
        self._unread: deque[_Received] = deque()
        self._last_result: Json | None = None  # if it came through shared memory
        self._connection = Connection(at, "read", spin_setting(spin))
        deadline = deadline_after(timeout)
        try:
            while not self._names:
                self._handle(self._connection.receive(deadline))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Subscriber":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        while True:
            yield self.read()

    def close(self) -> None:
        self._unread.clear()
        self._connection.close()

    @property
    def is_local(self) -> bool:
        """Whether results come through shared memory."""
        return self._connection.channel is not None

    def fileno(self) -> int:
        """A file descriptor for your own event loop, which stays the same across restarts.

        Each time before you wait for it to become readable, call `read(0)` until it raises Timeout.
        """
        return self._connection.fileno()

    def behind(self, timeout: float | None = 5) -> tuple[int, int]:
        """Since the last result that was read: how many were made, and how many frames gave none.

        Use it to count the losses at the end of a run.
        """
        self._catch_up(deadline_after(timeout))
        pong, position = self._pong, self._position
        if pong.get("id") != self._pings or pong["instance"] != position.instance:
            raise Disconnected("the connection has been broken since the last result")
        return max(pong["seq"] - position.seq, 0), max(pong["missing"] - position.missing, 0)

    def read(self, timeout: float | None = None) -> Frame:
        """The next result, with a copy of its array that you may keep."""
        received = self._await_result(deadline_after(timeout))
        frame = received.frame
        self._count_lost(frame)
        try:
            frame.array = _native.copy_of(frame.array)
        finally:
            self._release(received)
        return frame

    @contextmanager
    def borrow(self, timeout: float | None = None) -> Iterator[Frame]:
        """The next result without a copy. Its array is read-only, and changes after the block."""
        received = self._await_result(deadline_after(timeout))
        self._count_lost(received.frame)
        try:
            yield received.frame
        finally:
            self._release(received)

    def _release(self, received: _Received) -> None:
        if received.channel and received.channel is self._connection.channel:
            received.channel.link.send(_wire.release_bytes(received.id))

    def _await_result(self, deadline: float) -> _Received:
        if self._mode == "latest":
            self._refresh(max(deadline, deadline_after(REFRESH_S)))
        while not self._unread:
            if self._cut_off:
                reason, self._cut_off = self._cut_off, ""
                raise CutOff(f"this subscriber was {reason}")
            self._grant_credit()
            try:
                self._handle(self._connection.receive(deadline, self._keep_warm))
            except Timeout as timeout:
                if self._names and self._mode == "latest" and "reason" in self._pong:
                    raise Timeout(f"timed out: {self._pong['reason']}") from None
                if isinstance(timeout, Disconnected):
                    raise
                raise Timeout(f"{timeout} for {self._topic}") from None
        return self._unread.popleft()

    def _refresh(self, deadline: float) -> None:
        """Requests the newest result. One that arrived after an earlier timeout may be stale."""
        while message := self._connection.take():
            self._handle(message)
        self._grant_credit()
        with suppress(Timeout):
            self._catch_up(deadline)

    def _catch_up(self, deadline: float) -> None:
        """Receives everything that the daemon has sent so far. Returns early if it disconnects."""
        self._pings += 1
        self._connection.send("ping", id=self._pings)
        while self._names and self._pong.get("id") != self._pings:
            self._handle(self._connection.receive(deadline))

    def _grant_credit(self) -> None:
        wanted = 1 if self._mode == "latest" else 0 if self.is_local else WINDOW
        if self._names and self._credit < wanted:
            self._connection.send("credit", credit=wanted - self._credit)
            self._credit = wanted

    def _count_lost(self, frame: Frame) -> None:
        header, position = frame.header, self._position
        seq, missing, number = header["seq"], header["missing"], header["frame"]
        frame.restarted = header["instance"] != position.instance
        # Both counts start again with a new daemon, and for a stream that the daemon had removed.
        if not frame.restarted and seq >= position.seq and missing >= position.missing:
            frame.lost_before = seq - position.seq + missing - position.missing
        else:
            gap = number - (position.frame or number)
            frame.lost_before = max(
                gap // self._frame_step if self._frame_step else 0, seq + missing
            )
        self._position = _Position(header["instance"], seq + 1, missing, number + 1)

    def _keep_warm(self) -> None:
        """Decodes the last result again. Other work on the core would otherwise push that code out
        of the CPU's caches, and the next result would take several times as long."""
        channel, last = self._connection.channel, self._last_result
        if channel and last and last["record"].pool in channel.pools:
            self._decode(last, channel).array[:1].copy()

    def _decode(self, message: Json, channel: Channel | None) -> Frame:
        if channel:
            record = message["record"]
            header = _wire.header_of(record, message["tail"])
            header.update(self._names)
            for key, value in self._chain_keys.items():
                header[key] = value[:] if isinstance(value, list) else value
            pixels = channel.pools[record.pool][record.offset : record.offset + record.size]
        else:
            header = json.loads(message["parts"][0].bytes)
            pixels = message["parts"][1].buffer.toreadonly()
        array = np.frombuffer(pixels, header["dtype"]).reshape(header["shape"])
        return Frame(array, header, self._chain)

    def _take_result(self, message: Json) -> None:
        channel = self._connection.channel
        frame = self._decode(message, channel)
        if self._mode == "latest" and self._unread:
            self._release(self._unread.pop())
        self._unread.append(_Received(frame, channel, message["record"].id if channel else 0))
        self._last_result = message if channel else None
        self._credit = max(self._credit - 1, 0)

    def _handle(self, message: Json) -> None:
        kind = message["type"]
        if kind == "result":
            self._take_result(message)
        elif kind == "ping" and message.get("id"):
            self._pong = message
        elif kind == "chain":
            self._chain = bytes(message["parts"][0]).decode()
            self._chain_keys, self._last_result = message.get("header", {}), None
        elif kind == "connected":
            if message["instance"] == self._broken:
                self._cut_off = "cut off; see the daemon's log, and check the network"
            self._connection.send(
                "subscribe", topic=self._topic, mode=self._mode, sampled=self._sampled, tables=True
            )
        elif kind == "subscribed":
            stream, output = message["topic"].split("/")
            self._names = {"stream": stream, "output": output, "instance": message["instance"]}
            self._frame_step = message.get("frame_step", 1)
            if not self._position.instance:
                self._position = _Position(message["instance"], message["seq"], message["missing"])
            if self._mode != "latest":
                self._grant_credit()
        elif kind == "error":
            raise Error(message["reason"])
        elif kind == "bye":
            self._broken = "" if "reason" in message else self._names.get("instance", "")
            self._names, self._credit, self._last_result = {}, 0, None
            self._cut_off = message["reason"] if message.get("cut_off") else self._cut_off
