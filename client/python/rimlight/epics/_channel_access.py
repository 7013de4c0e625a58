"""Scalars over Channel Access, through caproto. Any thread may post."""

import asyncio
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from caproto import AccessRights, ChannelDouble, ChannelString, DbrStringArray
from caproto.asyncio.server import Context, VirtualCircuit

from rimlight.epics._reading import EPICS_EPOCH_NS, Kind, Reading, Write

# caproto is much slower than p4p, so each variable sends only its newest value in each period.
PERIOD_S = 0.02
BACKLOG = 100  # the updates of one subscription that wait for a slow client
PRECISION = 3
UNIT_BYTES, STRING_BYTES, LONG_STRING_BYTES = 7, 39, 4096


def _cut(text: bytes, size: int) -> str:
    return text[:size].decode(errors="ignore")


class _UpdateQueue(asyncio.Queue[Callable[[], object]]):
    """The updates that wait for one client, as weak references that expire after BACKLOG.

    caproto's own queue blocks when it is full, so that one stalled client stops the updates of all
    clients. This one removes the expired references instead.
    """

    _limit = BACKLOG

    async def put(self, item: Callable[[], object]) -> None:
        if self.qsize() > self._limit:
            for update in [self.get_nowait() for _ in range(self.qsize())]:
                if update() is not None:
                    self.put_nowait(update)
            self._limit = 2 * self.qsize() + BACKLOG
        self.put_nowait(item)


class _Circuit(VirtualCircuit):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.subscription_queue = _UpdateQueue()


class _Context(Context):  # type: ignore[misc]
    CircuitClass = _Circuit


class _Channel:
    """Passes a client's write on, and shows only the values that are posted."""

    def __init__(self, server: "ChannelAccess", write: Write | None, **keys: Any) -> None:
        super().__init__(string_encoding="utf-8", max_subscription_backlog=BACKLOG, **keys)  # type: ignore[call-arg]
        self._server, self._write = server, write

    def check_access(self, *_: str) -> Any:
        return AccessRights.READ | AccessRights.WRITE if self._write else AccessRights.READ

    async def write(self: Any, value: Any, **_: Any) -> None:
        try:
            await asyncio.to_thread(self._write, self.preprocess_value(value))
        finally:
            await self._server.flush()

    async def show(self, reading: Reading) -> None:
        since_epoch = divmod(max(reading.time_ns - EPICS_EPOCH_NS, 0), 10**9)
        await super().write(  # type: ignore[misc]
            reading.value if isinstance(reading.value, str) else float(reading.value),
            verify_value=False,
            timestamp=since_epoch,
            status=reading.alarm.cause,
            severity=reading.alarm.severity,
            units=_cut(reading.unit.encode(), UNIT_BYTES),
        )


class _Double(_Channel, ChannelDouble):  # type: ignore[misc]
    pass


class _String(_Channel, ChannelString):  # type: ignore[misc]
    async def _read(self, data_type: Any) -> Any:
        """caproto leaves no place for the final zero of a long string, and libca reads past it."""
        metadata, values = await super()._read(data_type)
        if isinstance(values, DbrStringArray):
            values = DbrStringArray(_cut(value, STRING_BYTES).encode() for value in values)
        return metadata, values


class ChannelAccess:
    def __init__(self) -> None:
        self._channels: dict[str, _Channel] = {}
        self._pending: dict[str, tuple[Kind, Write | None, Reading]] = {}
        self._lock = threading.Lock()

    def post(self, name: str, kind: Kind, write: Write | None, reading: Reading) -> None:
        """The first reading of a name creates its variable."""
        with self._lock:
            self._pending.pop(name, None)  # so that the readings leave in the order of their posts
            self._pending[name] = kind, write, reading

    async def flush(self) -> None:
        with self._lock:
            pending, self._pending = self._pending, {}
        for name, (kind, write, reading) in pending.items():
            if name not in self._channels:
                self._channels[name] = self._channels[f"{name}.VAL"] = (
                    _String(self, write, value="", long_string_max_length=LONG_STRING_BYTES)
                    if kind == "s"
                    else _Double(self, write, value=0.0, precision=PRECISION if kind == "d" else 0)
                )
            await self._channels[name].show(reading)

    async def serve(self) -> None:
        """Runs until it is cancelled."""

        async def flush_periodically(_: object) -> NoReturn:
            while True:
                await self.flush()
                await asyncio.sleep(PERIOD_S)

        await _Context(self._channels).run(startup_hook=flush_periodically)
