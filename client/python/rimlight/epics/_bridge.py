"""Runs the servers, and a thread for each topic and each input, until a signal or a failure."""

import asyncio
import logging
import signal
import threading
from argparse import Namespace

from rimlight.epics._input import Input
from rimlight.epics._shared import Shared
from rimlight.epics._variables import Variables
from rimlight.epics._watcher import Watcher

log = logging.getLogger(__name__)


async def _serve(arguments: Namespace, variables: Variables) -> int:
    loop, statuses = asyncio.get_running_loop(), asyncio.Queue[int]()
    for number in signal.SIGINT, signal.SIGTERM:
        loop.add_signal_handler(number, statuses.put_nowait, 0)

    def fail(failure: threading.ExceptHookArgs) -> None:
        """Ends the program, because the variables of a failed thread would keep old values."""
        threading.__excepthook__(failure)
        loop.call_soon_threadsafe(statuses.put_nowait, 1)

    threading.excepthook = fail
    stopping = threading.Event()
    shared = Shared(variables, arguments.at, arguments.stale, arguments.late)
    inputs = [Input(shared, *pair) for pair in arguments.inputs]
    workers: list[Watcher | Input] = [Watcher(shared, arguments), *inputs]
    threads = [threading.Thread(target=worker.run, args=[stopping]) for worker in workers]
    for thread in threads:
        thread.start()
    server, status = asyncio.create_task(variables.serve()), asyncio.create_task(statuses.get())
    try:
        return await next(asyncio.as_completed([server, status]))
    finally:
        stopping.set()
        for thread in threads:
            thread.join()


def run(arguments: Namespace) -> int:
    """Returns the exit status."""
    try:
        return asyncio.run(_serve(arguments, Variables(arguments.prefix)))
    except (OSError, RuntimeError) as error:
        log.error(
            "cannot serve: %s; check EPICS_PVAS_INTF_ADDR_LIST and EPICS_CAS_INTF_ADDR_LIST", error
        )
        return 1
