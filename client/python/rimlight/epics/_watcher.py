"""Polls the daemon's status, and keeps the topics and the options in step with it."""

import logging
import threading
from argparse import Namespace

import rimlight
from rimlight._wire import Json
from rimlight.epics._chain_text import expected_header
from rimlight.epics._options import Options
from rimlight.epics._shared import NO_DAEMON, Shared
from rimlight.epics._topic import Topic

POLL_S, ANSWER_S = 0.25, 2
TOPICS_MAX = 128  # each is a client of the daemon, which admits 256

log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, shared: Shared, arguments: Namespace) -> None:
        self._shared, self._at = shared, shared.at
        self._named: list[str] = arguments.topics
        self._inputs = {stream for stream, _ in arguments.inputs}
        self._options = Options(shared.variables, self._at, arguments.writable, self.refresh)
        self._lock = threading.Lock()  # so that an older status never replaces a newer one
        self._status: Json | None = None
        self._problem: str | None = None
        self._streams: set[str] = set()
        self._topics: dict[str, Topic] = {}
        self._running: set[str] = set()
        self._left_out: list[str] = []

    def run(self, stopping: threading.Event) -> None:
        try:
            while not stopping.is_set():
                self.refresh()
                self._serve_only(self._named or self._all_topics())
                stopping.wait(POLL_S)
        finally:
            self._stop(self._running)

    def refresh(self) -> None:
        """Any thread may call."""
        with self._lock:
            problem = ""
            try:
                self._take_status(rimlight.status(self._at, timeout=ANSWER_S))
            except rimlight.Error as error:
                problem = str(error)
                self._options.set_alarm(NO_DAEMON)
            if problem != self._problem:
                log.info("%s", problem or "connected to the daemon")
            self._problem, self._shared.daemon_answers = problem, not problem

    def _take_status(self, status: Json) -> None:
        last = self._status
        is_same_daemon = last and last["instance"] == status["instance"]
        if self._problem or not (last and is_same_daemon and last["outputs"] == status["outputs"]):
            named = {topic.split("/")[1] for topic in self._named}
            outputs = [o for o in status["outputs"] if not named or o["name"] in named]
            stages = rimlight.stages(self._at, timeout=ANSWER_S)
            self._options.update(outputs, stages)
            headers = {
                o["name"]: {"revision": o["revision"], **expected_header(o["chain"], stages)}
                for o in outputs
            }
            self._shared.headers = {"raw": {"revision": 0}, **headers}
        # A restarted daemon lists no streams yet. Keep the old ones, to get their first results.
        gone = {stream["name"] for stream in last["streams"]} if last and is_same_daemon else set()
        self._streams = self._streams - gone | {stream["name"] for stream in status["streams"]}
        self._status = status

    def _all_topics(self) -> list[str]:
        return [
            f"{stream}/{output['name']}"
            for output in (self._status["outputs"] if self._status else [])
            for stream in output["streams"] or self._streams | self._inputs
        ]

    def _serve_only(self, topics: list[str]) -> None:
        ranked = sorted(set(topics), key=lambda name: (name not in self._running, name))
        wanted, left_out = set(ranked[:TOPICS_MAX]), ranked[TOPICS_MAX:]
        if left_out and left_out != self._left_out:
            message = "%d topics, such as %s, exceed the limit of %d; name the topics that you need"
            log.warning(message, len(left_out), left_out[0], TOPICS_MAX)
        self._left_out = left_out
        gone = self._running - wanted
        self._stop(gone)
        for name in gone:
            self._topics[name].disable()
        for name in wanted:
            if name not in self._topics:
                self._topics[name] = Topic(self._shared, name)
            if name not in self._running:
                self._topics[name].start()
                self._running.add(name)

    def _stop(self, names: set[str]) -> None:
        for name in names:
            self._topics[name].stop()
        for name in names:
            self._topics[name].join()
        self._running = self._running - names
