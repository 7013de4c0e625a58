"""Sends the frames of one NTNDArray to the daemon as a stream."""

import logging
import math
import threading
import time
from collections import deque
from contextlib import closing, suppress
from typing import Any

from p4p.client.thread import Context

from rimlight import Ack, Disconnected, Error, Producer, Timeout
from rimlight.epics._codecs import CODECS
from rimlight.epics._ntndarray import decode
from rimlight.epics._reading import NO_ALARM, Alarm, Cause
from rimlight.epics._shared import NO_DAEMON, Shared
from rimlight.epics._variables import Scalar

QUEUE = 16  # frames that wait, in pvAccess's queue and again in ours; then older ones are lost
IDLE_S, SEND_S, LOG_S = 0.1, 1, 10
WAITING = Alarm(Cause.UDF, "waiting for a frame")
DAEMON_IS_BEHIND = Alarm(Cause.TIMEOUT, "the daemon takes no frames")

log = logging.getLogger(__name__)


def _is_ntndarray(value: Any) -> bool:
    return str(value.getID()).startswith("epics:nt/NTNDArray:")


class Input:
    def __init__(self, shared: Shared, stream: str, source: str) -> None:
        self._shared, self._stream, self._source = shared, stream, source
        self._status = Scalar(shared.variables, (stream, "Input"), "s")
        self._updates: deque[Any] = deque(maxlen=QUEUE)
        self._arrived = threading.Event()
        self._is_connected = False
        self._outcome = WAITING  # of the last frame
        self._logged_at = -math.inf

    def run(self, stopping: threading.Event) -> None:
        request = f"record[queueSize={QUEUE}]field()"
        with (
            Context("pva", nt=False) as context,
            context.monitor(self._source, self._take_update, request, notify_disconnect=True),
        ):
            while not stopping.is_set():
                try:
                    producer = Producer(
                        self._shared.at, self._stream, timeout=SEND_S, on_ack=self._take_ack
                    )
                    with closing(producer):
                        self._forward(producer, stopping)
                except Error as error:
                    is_lost = isinstance(error, Timeout)
                    self._show(NO_DAEMON if is_lost else Alarm(Cause.COMM, str(error)))
                    stopping.wait(IDLE_S)

    def _take_update(self, update: Any) -> None:
        """p4p calls this on one of its threads.

        The first update of a connection has the frame from before it, which may be hours old or
        may have been sent already. An update that changes only the alarm is no frame either.
        """
        was_connected, self._is_connected = self._is_connected, not isinstance(update, Exception)
        if self._is_connected and (
            not _is_ntndarray(update) or (was_connected and update.changed("value"))
        ):
            self._updates.append(update)
        self._arrived.set()

    def _forward(self, producer: Producer, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self._arrived.clear()
            alarm = None if self._shared.daemon_answers else NO_DAEMON
            try:
                if self._updates:
                    self._send(producer, self._updates.popleft())
                else:
                    self._arrived.wait(IDLE_S)
                producer.flush(0)  # takes the acks, and reconnects to a restarted daemon
            except Disconnected:
                alarm = NO_DAEMON
            except Timeout:
                pass
            if not self._is_connected:
                self._outcome = WAITING
                alarm = alarm or Alarm(Cause.COMM, f"{self._source} is not connected")
            self._show(alarm or self._outcome)
        with suppress(Timeout):
            producer.flush(SEND_S)

    def _send(self, producer: Producer, update: Any) -> None:
        """A frame that is not sent leaves a gap in the numbers, which the daemon counts."""
        try:
            if not _is_ntndarray(update):
                raise ValueError(f"{self._source} is {update.getID()}; give an NTNDArray")
            image, keys = decode(update.todict(), CODECS, producer.max_frame)
            producer.send(image, timeout=SEND_S, **keys)
        except (ValueError, TypeError, KeyError) as error:
            with suppress(Timeout):
                producer.flush(SEND_S)  # or the ack of an earlier frame would hide this refusal
            self._outcome = Alarm(Cause.READ, f"refused a frame: {error}")
        except Disconnected:
            raise
        except Timeout:
            self._outcome = DAEMON_IS_BEHIND

    def _take_ack(self, ack: Ack) -> None:
        self._outcome = NO_ALARM if ack.outcome == "processed" else Alarm(Cause.READ, ack.reason)

    def _show(self, alarm: Alarm) -> None:
        is_new = self._status.update(alarm.message or "ok", alarm)
        if is_new and alarm.cause == Cause.READ and time.monotonic() > self._logged_at + LOG_S:
            self._logged_at = time.monotonic()
            log.warning("%s: %s", self._stream, alarm.message)
