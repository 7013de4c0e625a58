"""The transport through the local socket. It sends without blocking, and returns dictionaries."""

import errno
import mmap
import os
import select
import selectors
import socket
from collections import deque

from rimlight import _native, _wire
from rimlight._wire import ENDED, RECORD, Json, Record


class PoolError(Exception):
    """A channel could not map a pool. It is then useless, as each pool is sent only once."""


class SocketLink:
    """Moves packets through the socket, in pure Python."""

    has_queue = False

    def __init__(self, connected: socket.socket) -> None:
        self.packet = memoryview(bytearray(_wire.PACKET_BYTES))
        self._socket, self._poll = connected, select.poll()
        self._unsent: deque[bytes] = deque()
        self._passed = b""

    def close(self) -> None:
        self._socket.close()

    def fileno(self) -> int:
        return self._socket.fileno()

    def is_full(self) -> bool:
        return bool(self._unsent)

    def send(self, packet: bytes) -> None:
        self._unsent.append(packet)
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

    def receive(self, before_wait: bool) -> int:
        """Fills `packet` and returns its size, which is 0 after a close and -1 if there is none."""
        self._flush()
        try:
            size, passed, *_ = self._socket.recvmsg_into(
                [self.packet], socket.CMSG_LEN(4), socket.MSG_CMSG_CLOEXEC
            )
        except BlockingIOError:
            return -1
        except ConnectionResetError:  # raised once, before the last packets
            return self.receive(before_wait)
        self._passed = passed[0][2] if passed else b""
        return size

    def take_descriptor(self) -> int:
        """The one that came with the packet, which the caller closes, or -1."""
        return memoryview(self._passed).cast("i")[0] if self._passed else -1

    def wait(self, seconds: float, spin: bool) -> None:
        self._poll.register(self._socket, select.POLLIN | (select.POLLOUT if self._unsent else 0))
        self._poll.poll(0 if spin else 1000 * seconds)


class Channel:
    """The local socket, and the pools that come through it."""

    def __init__(self, path: str, writable: bool) -> None:
        self.pools: dict[int, memoryview] = {}
        self._writable = writable
        self._received: deque[Json] = deque()
        native = _native.calls()
        connected = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        connected.setblocking(False)
        try:
            connected.connect(path)
        except OSError:
            connected.close()
            raise
        self.link = _native.NativeLink(native, connected) if native else SocketLink(connected)
        self.wait = self.link.wait

    def close(self, linger: bool = False) -> None:
        self.link.close()

    def send(self, message: bytes, *parts: bytes) -> None:
        tail = b"\0".join([message, *parts])
        self.link.send(RECORD.pack(*Record(_wire.MESSAGE, len(tail))) + tail)

    def take(self, before_wait: bool = False) -> Json | None:
        while not self._received:
            size = self.link.receive(before_wait)
            if size <= 0:
                return None if size else ENDED
            self._unpack(size)
        return self._received.popleft()

    def _add_pool(self, record: Record) -> None:
        """A producer's pages are all mapped at once, so that no frame waits for page faults."""
        flags = mmap.MAP_SHARED | self._writable * getattr(mmap, "MAP_POPULATE", 0)
        protection = mmap.PROT_READ | self._writable * mmap.PROT_WRITE
        try:
            descriptor = self.link.take_descriptor()
            if descriptor < 0:  # the kernel drops it if this process is at its limit
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
            try:
                memory = mmap.mmap(descriptor, record.size, flags, protection)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise PoolError(
                f"cannot map the daemon's pool of {record.size:,} bytes: {error.strerror}; "
                "check `ulimit -n` and `ulimit -v`"
            ) from None
        self.pools[record.pool] = memoryview(memory)

    def _unpack(self, size: int) -> None:
        end, packet = 0, self.link.packet
        while end < size:
            record = tuple.__new__(Record, RECORD.unpack_from(packet, end))  # faster than _make
            end += RECORD.size + record.tail
            if record.kind == _wire.POOL:
                self._add_pool(record)
            elif record.kind == _wire.POOL_GONE:
                self.pools.pop(record.pool, None)  # arrays keep it mapped for as long as they live
            else:
                self._received.append(
                    _wire.message_of(record, bytes(packet[end - record.tail : end]))
                )

    def descriptors(self) -> dict[int, int]:
        writing = selectors.EVENT_WRITE if self.link.is_full() else 0
        return {self.link.fileno(): selectors.EVENT_READ | writing}
