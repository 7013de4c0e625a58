"""A producer's buffers: slots of a pool that the daemon has made for it, or else heap memory."""

import mmap
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rimlight._wire import Json


@dataclass(slots=True, eq=False)
class Pool:
    id: int
    memory: mmap.mmap
    slot_size: int
    count: int
    free: deque[int]  # offsets, used in order, because adjacent frames can share an upload


@dataclass(slots=True, eq=False)
class Buffer:
    """One frame, from its acquisition to its ack. It stays valid if its pool is replaced."""

    data: NDArray[np.uint8]
    pool: Pool | None
    offset: int = 0
    index: int = 0
    header: Json = field(default_factory=dict)
    meta: bytes = b""

    @classmethod
    def take(cls, pool: Pool | None, size: int) -> "Buffer":
        if pool is None:
            return cls(np.empty(size, np.uint8), None)
        offset = pool.free.popleft()
        return cls(np.frombuffer(pool.memory, np.uint8, size, offset), pool, offset)

    def move(self, pool: Pool | None) -> None:
        moved = Buffer.take(pool, self.data.size)
        moved.data[:] = self.data
        self.data, self.pool, self.offset = moved.data, pool, moved.offset

    def release(self) -> None:
        if self.pool:
            self.pool.free.append(self.offset)
