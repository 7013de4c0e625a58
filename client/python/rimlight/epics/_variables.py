"""Names the variables, and serves each scalar over both protocols.

A variable is never removed. When its source is gone, it stays in alarm.
"""

import time

from p4p.nt import NTScalar
from p4p.server import Server, StaticProvider

from rimlight.epics._channel_access import PRECISION, ChannelAccess
from rimlight.epics._pv_access import PvAccessVariable, alarm_fields, time_fields
from rimlight.epics._reading import NO_ALARM, Alarm, Kind, Reading, Write


class Variables:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.provider, self.channel_access = StaticProvider(), ChannelAccess()

    def name(self, *parts: str) -> str:
        """A dot would begin a field's name. No name in rimlight has "+" or ":", so none collide."""
        return self._prefix + ":".join(parts).replace(".", "+")

    async def serve(self) -> int:
        """Runs until it is cancelled."""
        with Server(providers=[self.provider]):
            await self.channel_access.serve()
        return 0


class Scalar:
    """One number or string. Only one thread at a time may post to it."""

    def __init__(
        self, variables: Variables, parts: tuple[str, ...], kind: Kind, write: Write | None = None
    ) -> None:
        self._name, self._kind, self._write = variables.name(*parts), kind, write
        self._type = NTScalar.buildType(kind, display=True, form=True)
        self._pv_access = PvAccessVariable(variables.provider, self._name, write)
        self._channel_access = variables.channel_access
        self._last: Reading | None = None

    def post(self, reading: Reading) -> None:
        last, self._last = self._last, reading
        fields = {"value": reading.value, "timeStamp": time_fields(reading.time_ns, reading.frame)}
        if not last or reading.alarm != last.alarm:
            fields["alarm"] = alarm_fields(reading.alarm)
        if self._kind == "d" and (not last or reading.unit != last.unit):
            fields["display"] = {"units": reading.unit, "precision": PRECISION}
        self._pv_access.post(self._type, fields)
        self._channel_access.post(self._name, self._kind, self._write, reading)

    def update(self, value: float | str, alarm: Alarm = NO_ALARM) -> bool:
        """Posts with the present time if the value or the alarm is new. Returns whether it was."""
        last = self._last
        is_new = not last or (str(value), alarm) != (str(last.value), last.alarm)  # NaN equals NaN
        if is_new:
            self.post(Reading(value, time.time_ns(), alarm))
        return is_new

    def set_alarm(self, alarm: Alarm) -> None:
        """Keeps the value. The time is the present one, because archivers drop repeated times."""
        last = self._last or Reading("" if self._kind == "s" else 0, 0)
        if alarm != last.alarm:
            self.post(last._replace(time_ns=time.time_ns(), alarm=alarm))
