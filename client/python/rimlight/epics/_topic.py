"""Shows the results of one topic as variables."""

import logging
import math
import threading
import time

from rimlight import CutOff, Disconnected, Error, Frame, Subscriber, Timeout
from rimlight._wire import Json
from rimlight.epics._pv_access import PvAccessVariable
from rimlight.epics._reading import MINOR, NO_ALARM, Alarm, Cause, Kind, Reading
from rimlight.epics._shared import NO_DAEMON, Shared
from rimlight.epics._structures import Structure, unit_of
from rimlight.epics._variables import Scalar

READ_S, SUBSCRIBE_S = 0.2, 1
SUBSCRIBING = Alarm(Cause.UDF, "subscribing")
WAITING = Alarm(Cause.UDF, "waiting for a result")
NO_TOPIC = Alarm(Cause.DISABLE, "the daemon no longer has this topic")
NOT_IN_RESULT = Alarm(Cause.DISABLE, "the output's chain no longer gives this")
NOT_A_NUMBER = Alarm(Cause.UDF, "the value does not exist in this frame")

log = logging.getLogger(__name__)


class Topic:
    """Between `start` and `stop`, only the topic's own thread posts to its variables."""

    def __init__(self, shared: Shared, name: str) -> None:
        self._shared, self._variables = shared, shared.variables
        self._name, self._output, self._stale_s = name, name.split("/")[1], shared.stale_s
        late = f"the result is more than {shared.late_s:g} s late"
        self._late = Alarm(Cause.TIMEOUT, late, MINOR)
        self._expected: Json | None = None
        self._revision = 0  # of the last result
        self._stopping = threading.Event()
        self._scalars: dict[str, Scalar] = {}
        self._structures: dict[str, Structure] = {}
        self._columns: list[str] | None = None
        self._status, self._lost = self._new_scalar("Status", "s"), self._new_scalar("Lost", "L")
        self._lost_count, self._alarm = 0, SUBSCRIBING
        self._lost.update(0)
        self._scalar("Frame", "L")
        self._set_alarm(SUBSCRIBING)

    def start(self) -> None:
        self._stopping.clear()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def stop(self) -> None:
        """Does not wait; call `join` next."""
        self._stopping.set()

    def join(self) -> None:
        self._thread.join()

    def disable(self) -> None:
        """Call it only while the thread does not run."""
        if "Image" in self._structures:  # or each stream that ever existed would keep an image
            self._structures["Image"].post_empty({}, NO_TOPIC)
        self._set_alarm(NO_TOPIC)

    def _run(self) -> None:
        at = self._shared.at
        while not self._stopping.is_set():
            try:
                with Subscriber(at, self._name, "skip", timeout=SUBSCRIBE_S) as subscriber:
                    self._set_alarm(WAITING)
                    self._read(subscriber)
            except Error as error:
                is_lost = isinstance(error, Timeout)
                self._set_alarm(NO_DAEMON if is_lost else Alarm(Cause.DISABLE, str(error)))
                self._stopping.wait(READ_S if is_lost else SUBSCRIBE_S)

    def _read(self, subscriber: Subscriber) -> None:
        stale = Alarm(Cause.TIMEOUT, f"no result for {self._stale_s:g} s")
        last_result = time.monotonic()
        while not self._stopping.is_set():
            self._add_expected_variables()
            try:
                with subscriber.borrow(min(READ_S, self._stale_s)) as frame:
                    self._post(frame)
                last_result = time.monotonic()
            except (Timeout, CutOff) as error:
                if isinstance(error, Disconnected | CutOff) or not self._shared.daemon_answers:
                    self._set_alarm(NO_DAEMON)
                elif time.monotonic() - last_result >= self._stale_s:
                    self._set_alarm(stale)
                elif self._alarm == NO_DAEMON:
                    self._set_alarm(WAITING)

    def _add_expected_variables(self) -> None:
        """Lets clients connect before the first result of the output's chain."""
        header = self._shared.headers.get(self._output)
        if header is None or header == self._expected:
            return
        self._expected, columns, now = header, header.get("columns", []), time.time_ns()
        if header["revision"] > self._revision:  # the status can be older than the last result
            self._take_columns(columns)
        suffix = "Table" if columns else "Image"
        if suffix not in self._structures:
            self._structure(suffix).post_empty(header, WAITING)
        for column in columns:
            if column not in self._scalars:
                unit = unit_of(column, header)
                self._scalar(column, "d").post(Reading(math.nan, now, WAITING, unit=unit))
        if columns and "Rows" not in self._scalars:
            self._scalar("Rows", "L").set_alarm(WAITING)

    def _post(self, frame: Frame) -> None:
        header, number, time_ns = frame.header, frame.frame, frame.time_ns
        # A camera's own clock may have any offset, so the delay counts from the daemon's time.
        is_late = time.time_ns() - header["received_ns"] > self._shared.late_s * 1e9
        alarm = self._late if is_late else NO_ALARM
        columns, self._revision = header.get("columns", []), frame.revision
        if columns != self._columns:
            self._take_columns(columns)
        self._structure("Table" if columns else "Image").post(frame, alarm)
        if columns:
            self._post_columns(frame, alarm)
        if frame.lost_before:
            self._lost_count = (self._lost_count + frame.lost_before) % 2**64
            self._lost.update(self._lost_count)
        if self._alarm != alarm:
            self._alarm = alarm
            self._status.update(alarm.message or "ok", alarm)
        # This comes last, so that a client which sees the number can read that frame's values.
        self._scalar("Frame", "L").post(Reading(number, time_ns, alarm, number))

    def _post_columns(self, frame: Frame, alarm: Alarm) -> None:
        rows, number, time_ns = len(frame.array), frame.frame, frame.time_ns
        values, missing = frame.values, NOT_A_NUMBER
        if rows != 1:
            values, missing = {}, Alarm(Cause.UDF, f"the table has {rows} rows, not one")
        for column in frame.header["columns"]:
            value, unit = values.get(column, math.nan), unit_of(column, frame.header)
            own_alarm = missing if math.isnan(value) else alarm
            self._scalar(column, "d").post(Reading(value, time_ns, own_alarm, number, unit))
        self._scalar("Rows", "L").post(Reading(rows, time_ns, alarm, number))

    def _result_variables(self) -> dict[str, Scalar | Structure]:
        return {**self._structures, **self._scalars}

    def _take_columns(self, columns: list[str]) -> None:
        """Puts the variables in alarm that a result with these columns does not have."""
        self._columns = columns
        kept = {"Frame", *(["Table", "Rows", *columns] if columns else ["Image"])}
        for suffix, variable in self._result_variables().items():
            if suffix not in kept:
                variable.set_alarm(NOT_IN_RESULT)

    def _set_alarm(self, alarm: Alarm) -> None:
        self._alarm = alarm
        for variable in self._result_variables().values():
            variable.set_alarm(alarm)
        self._columns = None
        if self._status.update(alarm.message, alarm) and alarm.cause == Cause.DISABLE:
            log.warning("%s: %s", self._name, alarm.message)

    def _new_scalar(self, suffix: str, kind: Kind) -> Scalar:
        return Scalar(self._variables, (*self._name.split("/"), suffix), kind)

    def _scalar(self, suffix: str, kind: Kind) -> Scalar:
        if suffix not in self._scalars:
            self._scalars[suffix] = self._new_scalar(suffix, kind)
        return self._scalars[suffix]

    def _structure(self, suffix: str) -> Structure:
        if suffix not in self._structures:
            name = self._variables.name(*self._name.split("/"), suffix)
            self._structures[suffix] = Structure(PvAccessVariable(self._variables.provider, name))
        return self._structures[suffix]
