"""Clients of the local socket that follow docs/protocol.md by hand, and so can break its rules."""

import mmap
import socket
import struct

import numpy as np
import rimlight
from harness import TIMEOUT, noise, wait_until
from rimlight import _wire
from rimlight._wire import RECORD, Record

QUEUE, QUEUE_BYTES = 8, 256 << 10
WRITTEN, READ, READER_SLEEPS, RING = 0, 64, 128, 192
TO_CLIENT = RING + QUEUE_BYTES


class Raw:
    def __init__(self, daemon):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.settimeout(TIMEOUT)
        self.socket.connect(daemon.status()["endpoints"]["local"])
        self.records, self.files = [], []

    def send_packet(self, packet):
        self.socket.send(packet)

    def receive_packet(self):
        packet, files, *_ = socket.recv_fds(self.socket, 1 << 17, 1)
        assert packet, "the daemon hung up"
        self.files += files
        return packet

    def put(self, record, tail=b""):
        self.send_packet(RECORD.pack(*record._replace(tail=len(tail))) + tail)

    def say(self, kind, **keys):
        self.put(Record(_wire.MESSAGE), _wire.message_bytes(kind, **keys))

    def expect(self, kind):
        while True:
            while not self.records:
                packet = self.receive_packet()
                while packet:
                    record = Record._make(RECORD.unpack_from(packet))
                    self.records.append(
                        _wire.message_of(record, packet[RECORD.size :][: record.tail])
                    )
                    packet = packet[RECORD.size + record.tail :]
            if (message := self.records.pop(0))["type"] == kind:
                return message

    def reserve(self, size=64, **keys):
        self.say("reserve", size=size, **keys)
        self.pool = self.expect("reserved")
        return self

    def commit(self, meta=b"", **fields):
        good = Record(_wire.FRAME, pool=self.pool["id"], size=64, width=8, height=8, dtype=b"uint8")
        self.put(good._replace(**fields), meta)


class Queued(Raw):
    """The same, through the shared queue. It polls, and always wakes the daemon."""

    def __init__(self, daemon):
        super().__init__(daemon)
        self.memory, self.written, self.read = None, 0, 0
        self.say("ping", queue=True)
        while not self.files:
            offer = self.receive_packet()
        assert RECORD.unpack(offer)[0] == QUEUE
        memory = mmap.mmap(self.files[0], 2 * TO_CLIENT)
        self.put(Record(QUEUE))
        assert RECORD.unpack(self.receive_packet())[0] == QUEUE
        self.memory = memory

    def word(self, offset):
        return struct.unpack_from("<Q", self.memory, offset)[0]

    def set_word(self, offset, value):
        np.frombuffer(self.memory, "<u8", 1, offset)[0] = value % 2**64

    def write(self, data):
        places = RING + (self.written + np.arange(len(data))) % QUEUE_BYTES
        np.frombuffer(self.memory, "u1")[places] = np.frombuffer(data, "u1")
        self.written += len(data)
        self.set_word(WRITTEN, self.written)
        self.socket.send(b"\0")

    def take(self, size):
        places = TO_CLIENT + RING + (self.read + np.arange(size)) % QUEUE_BYTES
        self.read += size
        return np.frombuffer(self.memory, "u1")[places].tobytes()

    def send_packet(self, packet):
        if not self.memory:
            return super().send_packet(packet)
        return self.write(struct.pack("<2I", len(packet), 0) + packet)

    def receive_packet(self):
        if not self.memory:
            return super().receive_packet()
        wait_until(lambda: self.word(TO_CLIENT + WRITTEN) != self.read)
        size, has_descriptor = struct.unpack("<2I", self.take(8))
        packet = self.take(size)
        self.set_word(TO_CLIENT + READ, self.read)
        while has_descriptor and super().receive_packet() != b"\1":
            pass
        return packet


def assert_serves_others(daemon, count=1):
    with (
        rimlight.Subscriber(daemon.serve, "good") as frames,
        rimlight.Producer(daemon.serve, "good") as producer,
    ):
        for seed in range(count):
            producer.send(noise((64, 64), seed=seed))
            np.testing.assert_array_equal(frames.read(TIMEOUT).array, noise((64, 64), seed=seed))
