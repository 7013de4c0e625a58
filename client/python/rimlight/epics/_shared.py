"""What the threads of the bridge have in common."""

from dataclasses import dataclass

from rimlight.epics._reading import Alarm, Cause
from rimlight.epics._variables import Variables

NO_DAEMON = Alarm(Cause.COMM, "the daemon does not answer")


@dataclass
class Shared:
    variables: Variables
    at: str | None
    # The watcher sets this, because an idle connection does not notice a frozen daemon.
    daemon_answers: bool = True
