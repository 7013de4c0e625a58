"""The transport through ZeroMQ. It sends without blocking, and returns dictionaries."""

import json
import os
import selectors
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import zmq

from rimlight._errors import Error
from rimlight._wire import ENDED, Json


def _read_key(path: str, kind: str) -> bytes:
    words = Path(path).read_text("utf-8-sig").split()
    if len(words) != 2 or words[0].lower() != kind or len(words[1]) != 40:
        raise ValueError(f"{path} holds no {kind} key; make a pair with `rimlight keygen NAME`")
    return words[1].encode()


def _open_sockets() -> "tuple[zmq.Socket[bytes], zmq.Socket[bytes]]":
    """A DEALER socket, and the socket that reports its disconnection."""
    monitor_address = f"inproc://rimlight-{os.urandom(8).hex()}"
    try:
        with ExitStack() as on_failure:
            dealer: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
            on_failure.callback(dealer.close, 0)
            monitor = dealer.get_monitor_socket(zmq.EVENT_DISCONNECTED, monitor_address)
            on_failure.pop_all()
            return dealer, monitor
    except zmq.ZMQError as error:
        raise Error(f"cannot make a socket: {error}; check `ulimit -n`") from None


class Dealer:
    """The serve endpoint. The daemon need not be running yet."""

    def __init__(self, address: str) -> None:
        self._socket, self._monitor = _open_sockets()
        options = {
            zmq.LINGER: 0,
            zmq.SNDHWM: 0,  # credit bounds both queues
            zmq.RCVHWM: 0,
            zmq.IPV6: "[" in address,
            zmq.TCP_KEEPALIVE: 1,  # a machine that loses its power does not close connections
            zmq.TCP_KEEPALIVE_IDLE: 5,
            zmq.TCP_KEEPALIVE_INTVL: 5,
            zmq.TCP_MAXRT: 30_000,
        }
        for option, value in options.items():
            self._socket.set(option, value)
        try:
            self._connect(*address.split("?", 1))
        except (OSError, ValueError):
            self.close()
            raise
        except zmq.ZMQError:
            self.close()
            raise ValueError(
                f"{address!r} is not an address; write one like tcp://127.0.0.1:5557, "
                "and give a stream or a topic as a later argument"
            ) from None

    def _connect(self, address: str, keys: str = "") -> None:
        if keys:
            files = dict(pair.partition("=")[::2] for pair in keys.split("&"))
            if sorted(files) != ["key", "server"]:
                raise ValueError(f"CURVE needs two files: {address}?key=MINE.key&server=DAEMON.pub")
            self._socket.curve_secretkey = secret = _read_key(files["key"], "secret")
            self._socket.curve_publickey = zmq.curve_public(secret)
            self._socket.curve_serverkey = _read_key(files["server"], "public")
        self._socket.connect(address)

    def close(self, linger: bool = False) -> None:
        self._socket.disable_monitor()
        self._monitor.close(0)
        self._socket.close(200 if linger else 0)

    def send(self, message: bytes, *parts: Any) -> None:
        if not self._monitor.poll(0):  # otherwise libzmq would deliver it to the next daemon
            # After a failed handshake the socket has no peer. `take` reports the disconnection.
            with suppress(zmq.Again):
                self._socket.send_multipart([message, *parts], zmq.DONTWAIT, copy=False)

    def take(self, before_wait: bool = False) -> Json | None:
        lost = self._monitor.poll(0)
        if not self._socket.poll(0):
            return ENDED if lost else None
        first, *parts = self._socket.recv_multipart(copy=False)
        return {**json.loads(first.bytes), "parts": parts}

    def descriptors(self) -> dict[int, int]:
        """The file descriptors to wait for, with their selector events."""
        return {each.fileno(): selectors.EVENT_READ for each in (self._socket, self._monitor)}

    def wait(self, seconds: float, spin: bool) -> None:
        zmq.select([self._socket, self._monitor], [], [], 0 if spin else seconds)
