"""The two transports. Each sends without blocking, and returns messages as dictionaries."""

import errno
import json
import mmap
import os
import select
import selectors
import socket
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import zmq

from rimlight import _wire
from rimlight._errors import Error
from rimlight._wire import RECORD, Json, Record

ENDED: Json = {"type": "bye"}


class PoolError(Exception):
    """A channel could not map a pool. It is then useless, as each pool is sent only once."""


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
                f"{address!r} is not an address; write one like tcp://127.0.0.1:5557"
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
            self._socket.send_multipart([message, *parts], copy=False)

    def take(self) -> Json | None:
        lost = self._monitor.poll(0)
        if not self._socket.poll(0):
            return ENDED if lost else None
        first, *parts = self._socket.recv_multipart(copy=False)
        return {**json.loads(first.bytes), "parts": parts}

    def descriptors(self) -> dict[int, int]:
        """The file descriptors to wait for, with their selector events."""
        return {each.fileno(): selectors.EVENT_READ for each in (self._socket, self._monitor)}

    def wait(self, seconds: float) -> None:
        zmq.select([self._socket, self._monitor], [], [], seconds)


class Channel:
    """The local socket, and the pools that come through it."""

    def __init__(self, path: str, writable: bool) -> None:
        self.pools: dict[int, mmap.mmap] = {}
        self._access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
        self._received: deque[Json] = deque()
        self._unsent: deque[bytes] = deque()
        self._packet = memoryview(bytearray(128 << 10))
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.setblocking(False)
        self._poll = select.poll()
        try:
            self._socket.connect(path)
        except OSError:
            self.close()
            raise

    def close(self, linger: bool = False) -> None:
        self._socket.close()

    def send(self, message: bytes, *parts: bytes) -> None:
        self.put(Record(_wire.MESSAGE), b"\0".join([message, *parts]))

    def put(self, record: Record, tail: bytes = b"") -> None:
        self._unsent.append(RECORD.pack(record.kind, len(tail), *record[2:]) + tail)
        self._flush()

    def _flush(self) -> None:
        try:
            while self._unsent:
                self._socket.send(self._unsent[0], socket.MSG_NOSIGNAL)
                self._unsent.popleft()
        except BlockingIOError:
            pass
        except ConnectionError:  # the daemon's last packets can still be read
            self._unsent.clear()

    def take(self) -> Json | None:
        while not self._received:
            self._flush()
            try:
                size, passed, *_ = self._socket.recvmsg_into(
                    [self._packet], socket.CMSG_LEN(4), socket.MSG_CMSG_CLOEXEC
                )
            except BlockingIOError:
                return None
            except ConnectionResetError:  # raised once, before the last packets
                continue
            if not size:
                return ENDED
            self._unpack(size, b"".join(data for _, _, data in passed))
        return self._received.popleft()

    def _add_pool(self, record: Record, passed: bytes) -> None:
        try:
            if not passed:  # the kernel drops the descriptor if this process is at its limit
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
            descriptor = memoryview(passed).cast("i")[0]
            try:
                self.pools[record.pool] = mmap.mmap(descriptor, record.size, access=self._access)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise PoolError(
                f"cannot map the daemon's pool of {record.size:,} bytes: {error.strerror}; "
                "check `ulimit -n` and `ulimit -v`"
            ) from None

    def _unpack(self, size: int, passed: bytes) -> None:
        end = 0
        while end < size:
            record = Record._make(RECORD.unpack_from(self._packet, end))
            end += RECORD.size + record.tail
            if record.kind == _wire.POOL:
                self._add_pool(record, passed)
            elif record.kind == _wire.POOL_GONE:
                self.pools.pop(record.pool, None)  # arrays keep it mapped for as long as they live
            else:
                self._received.append(
                    _wire.message_of(record, bytes(self._packet[end - record.tail : end]))
                )

    def descriptors(self) -> dict[int, int]:
        writing = selectors.EVENT_WRITE if self._unsent else 0
        return {self._socket.fileno(): selectors.EVENT_READ | writing}

    def wait(self, seconds: float) -> None:
        self._poll.register(self._socket, select.POLLIN | (select.POLLOUT if self._unsent else 0))
        self._poll.poll(1000 * seconds)
