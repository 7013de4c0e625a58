"""A connection to a daemon that mends itself."""

import logging
import math
import os
import sys
import time
from typing import Any, Literal

from rimlight._errors import Disconnected, Error, Timeout
from rimlight._transport import Channel, Dealer, PoolError
from rimlight._wire import Json, message_bytes

DEFAULT_ADDRESS = "tcp://127.0.0.1:5557"
PROBE_S, RECONNECT_S = 1, 0.05


def deadline_after(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout


class Connection:
    """Calls the serve endpoint, and moves to the local socket if that leads to the same daemon.

    Its messages begin with one of type "connected", and end with a "bye". Then it begins again.
    """

    def __init__(self, at: str | None, use: Literal["serve", "read", "write"]) -> None:
        self.address = at or os.environ.get("RIMLIGHT_AT") or DEFAULT_ADDRESS
        self.channel: Channel | None = None
        self._use = use
        self._open = self._has_opened = self._closed = False
        self._must_connect = False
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
        channel.send(message_bytes("ping"))
        channel.wait(PROBE_S)
        if (channel.take() or {}).get("instance") != ping["instance"]:
            channel.close()
            return
        self._transport.close()
        self._transport = self.channel = channel

    def close(self) -> None:
        if not self._closed:
            self.send("bye")
            if not self._must_connect:
                self._transport.close(self._open)
        self._closed, self._open, self.channel = True, False, None

    def send(self, kind: str, /, *parts: Any, **keys: Any) -> None:
        """Does nothing while there is no daemon."""
        if self._open:
            self._transport.send(message_bytes(kind, **keys), *parts)

    def take(self) -> Json | None:
        """The next message, if one has come."""
        if self._closed:
            raise ValueError("the connection is closed")
        if self._must_connect:
            self._connect()
        try:
            message = self._transport.take()
        except PoolError as error:
            logging.getLogger("rimlight").warning("leaving shared memory for ZeroMQ: %s", error)
            self._use = "serve"
            message = {"type": "bye", "cut_off": True, "reason": f"cut off: {error}"}
        if message is None:
            return None
        if message["type"] == "bye":
            was_open, self._open, self.channel = self._open, False, None
            self._transport.close()
            self._must_connect = True
            if was_open:
                return message  # before dialling, which can fail
            time.sleep(RECONNECT_S)
            self._connect()
            return None
        if not self._open:
            if message["type"] == "error":
                raise Error(message["reason"])
            self._move_to_local(message)
            self._open = self._has_opened = True
            message["type"] = "connected"
        return message

    def receive(self, deadline: float) -> Json:
        while (message := self.take()) is None:
            left = deadline - time.monotonic()
            if left > 0:
                self._transport.wait(min(left, 1))
            elif self._open:
                raise Timeout(f"timed out: nothing came from {self.address}")
            elif self._has_opened:
                raise Disconnected(f"the daemon at {self.address} has gone; see its log")
            else:
                raise Disconnected(
                    f"no daemon answers at {self.address}; "
                    "start rimlightd, or give its serve address"
                )
        return message
