"""A connection to a daemon that reconnects automatically."""

import logging
import math
import os
import selectors
import sys
import time
from collections.abc import Callable
from typing import Any, Literal

from rimlight._channel import Channel, PoolError
from rimlight._dealer import Dealer
from rimlight._errors import Disconnected, Error, Timeout
from rimlight._wire import Json, message_bytes

DEFAULT_ADDRESS = "tcp://127.0.0.1:5557"
PROBE_S, RECONNECT_S, KEEP_WARM_S = 1, 0.05, 0.001


def deadline_after(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout


def spin_setting(spin: bool | None) -> bool:
    """The argument, or if that is None, the variable RIMLIGHT_SPIN."""
    if spin not in (None, False, True):
        raise ValueError(f"spin is {spin!r}; give True, False or None")
    if spin is not None:
        return spin
    answer = os.environ.get("RIMLIGHT_SPIN", "")
    if answer.lower() not in ("", "no", "yes", "false", "true", "off", "on", "0", "1"):
        raise ValueError(f"RIMLIGHT_SPIN is {answer!r}; give 1 or 0")
    return answer.lower() in ("yes", "true", "on", "1")


class Connection:
    """Connects to the serve endpoint, and switches to the local socket if that is the same daemon.

    Each session starts with a message of type "connected", and ends with one of type "bye".
    """

    def __init__(
        self, at: str | None, use: Literal["serve", "read", "write"], spin: bool = False
    ) -> None:
        self.address = at or os.environ.get("RIMLIGHT_AT") or DEFAULT_ADDRESS
        self.channel: Channel | None = None
        self._use, self._spin = use, spin
        self._open = self._has_opened = self.closed = self._was_refused = False
        self._must_connect = False
        self._selector: selectors.BaseSelector | None = None  # created by the first fileno()
        self._watched: dict[int, int] = {}
        self._connect()

    def _connect(self) -> None:
        self._transport: Dealer | Channel = Dealer(self.address)
        self._must_connect = False
        self._transport.send(message_bytes("ping"))

    def _move_to_local(self, ping: Json) -> None:
        refused = os.environ.get("RIMLIGHT_TRANSPORT", "").lower() == "zeromq"
        if refused or self._use == "serve" or sys.platform != "linux":
            return
        try:
            channel = Channel(ping.get("local", ""), self._use == "write")
        except OSError:
            return
        channel.send(message_bytes("ping", queue=channel.link.has_queue))
        channel.wait(PROBE_S, False)
        if (channel.take() or {}).get("instance") != ping["instance"]:
            channel.close()
            return
        self._close_transport()
        self._transport = self.channel = channel

    def _watch(self, descriptors: dict[int, int]) -> None:
        if self._selector and descriptors != self._watched:
            for descriptor in self._watched:
                self._selector.unregister(descriptor)
            for descriptor, events in descriptors.items():
                self._selector.register(descriptor, events)
            self._watched = descriptors

    def _close_transport(self, linger: bool = False) -> None:
        self._watch({})
        self._transport.close(linger)

    def fileno(self) -> int:
        """An epoll or kqueue descriptor, which is readable if `take` may have a new message."""
        if self.closed:
            raise ValueError("the connection is closed")
        self._selector = self._selector or selectors.DefaultSelector()
        self._watch({} if self._must_connect else self._transport.descriptors())
        return int(self._selector.fileno())  # type: ignore[attr-defined]

    def close(self) -> None:
        if not self.closed:
            self.send("bye")
            if not self._must_connect:
                self._close_transport(self._open)
            if self._selector:
                self._selector.close()
        self.closed, self._open, self.channel = True, False, None

    def send(self, kind: str, /, *parts: Any, **keys: Any) -> None:
        """Does nothing while there is no daemon."""
        if self._open:
            self._transport.send(message_bytes(kind, **keys), *parts)

    def take(self, before_wait: bool = False) -> Json | None:
        """The next message, or None. Only with `before_wait` may the caller then wait on fileno."""
        if self.closed:
            raise ValueError("the connection is closed")
        if self._must_connect:
            self._connect()
        try:
            message = self._transport.take(before_wait)
        except PoolError as error:
            logging.getLogger("rimlight").warning("leaving shared memory for ZeroMQ: %s", error)
            self._use = "serve"
            message = {"type": "bye", "cut_off": True, "reason": f"cut off: {error}"}
        if message is None:
            if self._selector:
                self._watch(self._transport.descriptors())
            return None
        if message["type"] == "bye":
            was_open, self._open, self.channel = self._open, False, None
            self._close_transport()
            self._must_connect = True
            if was_open:
                return message  # reported before reconnecting, which can fail
            self._was_refused = True
            time.sleep(RECONNECT_S)
            return self.take(before_wait)
        if not self._open:
            if message["type"] == "error":
                raise Error(message["reason"])
            self._move_to_local(message)
            self._open = self._has_opened = True
            message["type"] = "connected"
        return message

    def receive(self, deadline: float, keep_warm: Callable[[], None] | None = None) -> Json:
        """While it spins, it calls `keep_warm` after each millisecond without a message."""
        keep_warm = keep_warm if self._spin else None
        warm_at = time.monotonic() + KEEP_WARM_S
        while (message := self.take()) is None:
            left = deadline - (now := time.monotonic())
            if left > 0:
                if keep_warm and now >= warm_at:
                    keep_warm()
                    warm_at = now + KEEP_WARM_S
                self._transport.wait(min(left, KEEP_WARM_S if keep_warm else 1), self._spin)
            elif message := self.take(before_wait=True):
                break
            elif self._open:
                raise Timeout(f"timed out: nothing arrived from the daemon at {self.address}")
            elif self._has_opened:
                raise Disconnected(f"the daemon at {self.address} has disconnected; see its log")
            elif self._was_refused:
                raise Disconnected(
                    f"{self.address} closes the connection; check the keys, the daemon's `allow` "
                    "and its log, and that this is its serve address"
                )
            else:
                raise Disconnected(
                    f"no daemon answers at {self.address}; "
                    "start rimlightd, or give its serve address"
                )
        return message
