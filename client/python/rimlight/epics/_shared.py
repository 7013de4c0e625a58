"""What the threads of the bridge have in common."""

from dataclasses import dataclass, field

from rimlight._wire import Json
from rimlight.epics._reading import Alarm, Cause
from rimlight.epics._variables import Variables

NO_DAEMON = Alarm(Cause.COMM, "the daemon does not answer")


@dataclass
class Shared:
    variables: Variables
    at: str | None
    stale_s: float
    late_s: float
    # The watcher sets this, because an idle connection does not notice a frozen daemon.
    daemon_answers: bool = True
    # Each output's `expected_header` and `revision`. The watcher replaces the whole dictionary.
    headers: dict[str, Json] = field(default_factory=dict)
