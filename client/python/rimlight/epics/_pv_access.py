"""Variables over pvAccess, through p4p. Any thread may post."""

from typing import Any

from p4p import Value
from p4p.server import StaticProvider
from p4p.server.thread import SharedPV

from rimlight._errors import Error
from rimlight._wire import Json
from rimlight.epics._reading import Alarm, Write

DRIVER_STATUS = 2


def low_32_bits(number: int) -> int:
    """A frame's number as the signed integer that `uniqueId` and `userTag` hold."""
    return (number + 2**31) % 2**32 - 2**31


def time_fields(time_ns: int, frame: int) -> Json:
    seconds, nanoseconds = divmod(time_ns, 10**9)
    return {"secondsPastEpoch": seconds, "nanoseconds": nanoseconds, "userTag": low_32_bits(frame)}


def alarm_fields(alarm: Alarm) -> Json:
    status = DRIVER_STATUS if alarm.severity else 0
    return {"severity": alarm.severity, "status": status, "message": alarm.message}


class PvAccessVariable:
    """Clients can connect once it has its first value."""

    def __init__(self, provider: StaticProvider, name: str, write: Write | None = None) -> None:
        self._name, self._write, self._type = name, write, None
        self._shared = SharedPV(handler=self)
        provider.add(name, self._shared)

    def post(self, value_type: Any, fields: Json) -> None:
        """Sets some fields. A new type makes the clients reconnect, as pvAccess requires."""
        value = Value(value_type, fields)
        if value_type is self._type:
            self._shared.post(value)
            return
        self._shared.close()
        self._shared.open(value)
        self._type = value_type

    def put(self, _: SharedPV, operation: Any) -> None:
        """p4p calls this on one of its threads."""
        try:
            if not self._write:
                raise Error(
                    f"{self._name} is read-only; only options can be written, and only if "
                    "rimlight-epics is started with --writable"
                )
            if not operation.value().changed("value"):
                raise Error(f"the write to {self._name} has no value; set the field `value`")
            self._write(operation.value()["value"])
        except Error as error:
            operation.done(error=str(error))
        else:
            operation.done()
