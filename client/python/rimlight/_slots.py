"""A producer's buffers: slots of a pool that the daemon has made for it, or else heap memory."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rimlight._wire import Json


@dataclass(slots=True, eq=False)
class Pool:
    id: int
    memory: memoryview
    count: int
    taken: int = 0
    is_recalled: bool = False


class Slots:
    """The slots of all pools with one size of slot. A new size needs a new object."""

    def __init__(self, size: int, is_flexible: bool) -> None:
        self.size, self.is_flexible = size, is_flexible
        self.pools: dict[int, Pool] = {}
        self.recalled: list[Pool] = []
        self.count = 0  # without the recalled pools
        # They are used in order, because adjacent frames can share an upload.
        self.free: deque[tuple[Pool, int]] = deque()

    def add(self, reserved: Json, memory: memoryview) -> None:
        pool = self.pools[reserved["id"]] = Pool(reserved["id"], memory, reserved["slots"])
        self.count += pool.count
        self.free.extend((pool, slot * reserved["pitch"]) for slot in range(pool.count))

    def recall(self, pool_id: int) -> None:
        """Stops using a pool for new buffers."""
        if pool := self.pools.pop(pool_id, None):
            pool.is_recalled = True
            self.recalled.append(pool)
            self.count -= pool.count
            self.free = deque(slot for slot in self.free if slot[0] is not pool)


@dataclass(slots=True, eq=False)
class Buffer:
    """One frame, from its acquisition to its ack. It stays valid if its slots are replaced."""

    data: NDArray[np.uint8]
    slots: Slots | None = None
    pool: Pool | None = None
    offset: int = 0
    index: int = 0
    layout: Json = field(default_factory=dict)  # the header's keys that describe the pixels
    frame: int = 0
    time_ns: int | None = None
    meta: bytes = b""

    @classmethod
    def take(cls, slots: Slots | None, size: int) -> "Buffer":
        if slots is None:
            return cls(np.empty(size, np.uint8))
        pool, offset = slots.free.popleft()
        pool.taken += 1
        return cls(np.frombuffer(pool.memory, np.uint8, size, offset), slots, pool, offset)

    def move(self, slots: Slots | None) -> None:
        moved = Buffer.take(slots, self.data.size)
        moved.data[:] = self.data
        self.data, self.slots, self.pool, self.offset = moved.data, slots, moved.pool, moved.offset

    def release(self) -> None:
        if self.slots and self.pool:
            self.pool.taken -= 1
            if not self.pool.is_recalled:
                self.slots.free.append((self.pool, self.offset))
