"""Shows the outputs' live options as variables, and passes writes on to the daemon."""

import logging
import math
import threading
from collections.abc import Callable
from functools import partial

import rimlight
from rimlight._wire import Json
from rimlight.epics._chain_text import LiveOption, edit_text, live_options
from rimlight.epics._reading import NO_ALARM, Alarm, Cause, Kind
from rimlight.epics._variables import Scalar, Variables

WRITE_S = 30
NO_OPTION = Alarm(Cause.DISABLE, "no chain has this option any more")

Parts = tuple[str, ...]

log = logging.getLogger(__name__)


def _number(text: str) -> tuple[float, Alarm]:
    try:
        return float(text), NO_ALARM
    except ValueError:
        return math.nan, Alarm(Cause.UDF, f"the option is {text}, which is not a plain number")


class Options:
    """Only one thread at a time may call `update` or `set_alarm`. A write calls `refresh`."""

    def __init__(
        self, variables: Variables, at: str | None, writable: bool, refresh: Callable[[], None]
    ) -> None:
        self._variables, self._at, self._writable, self._refresh = variables, at, writable, refresh
        self._scalars: dict[Parts, Scalar] = {}
        self._present: dict[Parts, tuple[str, LiveOption]] = {}
        self._absence = NO_OPTION  # why the other variables have no option now
        self._refusal, self._refusal_lock = Scalar(variables, ("Refusal",), "s"), threading.Lock()
        self._refusal.update("")

    def update(self, outputs: list[Json], stages: list[Json]) -> None:
        present = {}
        shown: dict[Parts, tuple[Kind, float | str, Alarm]] = {}
        for output in outputs:
            for option in live_options(output["chain"], stages):
                occurrence = [str(option.occurrence)] if option.occurrence > 1 else []
                parts = ("option", output["name"], option.stage, *occurrence, option.name)
                present[parts] = present[(*parts, "Text")] = output["name"], option
                shown[(*parts, "Text")] = "s", option.text, NO_ALARM
                if option.is_numeric:
                    shown[parts] = "d", *_number(option.text)
        self._present, self._absence = present, NO_OPTION
        for parts, (kind, value, alarm) in shown.items():
            if parts not in self._scalars:
                write = partial(self._write, parts) if self._writable else None
                self._scalars[parts] = Scalar(self._variables, parts, kind, write)
            self._scalars[parts].update(value, alarm)
        for parts in self._scalars.keys() - shown.keys():
            self._scalars[parts].set_alarm(NO_OPTION)

    def set_alarm(self, alarm: Alarm) -> None:
        self._present, self._absence = {}, alarm
        for scalar in self._scalars.values():
            scalar.set_alarm(alarm)

    def _write(self, parts: Parts, value: float | str) -> None:
        """Returns once the change applies and the variables show it."""
        target, reason = self._present.get(parts), ""
        try:
            if not target:
                raise rimlight.Error(f"cannot write the option, because {self._absence.message}")
            output, option = target
            rimlight.set(self._at, output, edit_text(option, value), timeout=WRITE_S)
            self._refresh()
        except rimlight.Error as error:
            reason = str(error)
            log.warning("refused a write to %s: %s", self._variables.name(*parts), reason)
            raise
        finally:
            with self._refusal_lock:
                self._refusal.update(reason)
