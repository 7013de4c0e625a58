"""How local producers share the daemon's memory."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import rimlight
from client_calls import WAIT_MS, send
from harness import TIMEOUT, noise
from local_client import Raw, assert_serves_others

SMALL = noise((64, 128))  # 16 KiB


def slots_of(daemon, stream):
    clients = daemon.status()["clients"]["list"]
    return next(client["slots"] for client in clients if client.get("stream") == stream)


def test_thirteen_small_cameras_leave_two_slots_for_one_of_64_mib(start):
    daemon = start("--chain", "crop width=8 height=8")
    with ExitStack() as stack:
        for number in range(13):
            producer = stack.enter_context(rimlight.Producer(daemon.serve, f"early{number}"))
            producer.send(noise((480, 640)))
            assert producer.slots >= 4
        camera = stack.enter_context(rimlight.Producer(daemon.serve, "large"))
        first, second = (camera.acquire((4096, 8192), "u2", timeout=TIMEOUT) for _ in "12")
        assert camera.slots >= 2
        camera.commit(first)
        camera.commit(second)
        camera.flush(TIMEOUT)
        assert camera.counts["processed"] == 2


def grow(daemon, call, count):
    """A subscriber without credit makes the producer's frames wait, and then goes away."""
    call("produce", "busy", WAIT_MS)
    send(call, SMALL)
    call("flush", WAIT_MS)
    at_first = call("producer")["slots"]
    stalled = daemon.client().subscribe("busy", credit=0)
    for _ in range(count):
        send(call, SMALL)
    stalled.send("bye")
    call("flush", WAIT_MS)
    assert call("producer")["processed"] == count + 1
    return at_first


def test_a_producer_that_has_to_wait_gets_more_slots_and_gives_them_back(start, connect):
    daemon = start("--chain", "copy", "--memory", "15M", "--stall", "1h")
    call = connect(daemon.serve)
    at_first = grow(daemon, call, 50)
    grown = slots_of(daemon, "busy")
    assert at_first <= 8 and grown >= 4 * at_first

    def two_large_slots():  # they fit only if the first producer gives memory back
        return Raw(daemon).reserve(7 << 19, flexible=True).pool["slots"]

    with ThreadPoolExecutor() as pool:
        newcomer = pool.submit(two_large_slots)
        while not newcomer.done():
            send(call, SMALL)
            call("flush", WAIT_MS)
    assert newcomer.result() == 2 and at_first <= call("producer")["slots"] < grown
    assert call("producer")["sent"] == call("producer")["processed"]


@pytest.fixture
def daemon(start):
    return start("--chain", "copy", "--memory", "16M")


def test_a_released_client_keeps_its_slots_and_gets_no_more(daemon):
    old = Raw(daemon)
    old.say("hello", stream="old")
    old.reserve(SMALL.nbytes).say("reserve", more=True)
    assert old.pool["slots"] >= 12 and not old.pool.get("flexible")
    newcomer = Raw(daemon)
    newcomer.say("reserve", size=8 << 20)
    assert "raise --memory" in newcomer.expect("error")["reason"]
    old.commit(offset=(old.pool["slots"] - 1) * old.pool["pitch"])
    assert old.expect("ack")["outcome"] == "processed"
    assert slots_of(daemon, "old") == old.pool["slots"] and len(old.files) == 1


def test_a_producer_that_ignores_a_recall_keeps_its_pool_and_delays_a_newcomer_briefly(daemon):
    deaf = Raw(daemon).reserve(5 << 17, flexible=True)
    deaf.say("reserve", more=True)
    second = deaf.expect("reserved")
    newcomer = Raw(daemon).reserve(3 << 20, flexible=True)
    assert newcomer.pool["slots"] == 1 and deaf.expect("unreserve")["id"] == second["id"]
    deaf.commit(pool=second["id"])
    assert deaf.expect("ack")["outcome"] == "processed"
    deaf.say("unreserve", id=second["id"])
    deaf.commit(pool=second["id"])
    assert "not a free slot" in deaf.expect("ack")["reason"]
    assert_serves_others(daemon)


def test_a_producer_that_holds_all_its_slots_gets_more_once_there_is_memory(daemon):
    other, waiting = Raw(daemon).reserve(2 << 20), Raw(daemon).reserve(1 << 18, flexible=True)
    waiting.say("reserve", more=True)
    waiting.say("ping")
    waiting.expect("ping")
    assert len(waiting.files) == 1
    other.socket.close()
    assert waiting.expect("reserved")["more"]


def test_a_refusal_names_idle_producers_that_hold_the_memory(daemon):
    idle = Raw(daemon).reserve(5 << 17, flexible=True)
    idle.say("reserve", more=True)
    idle.expect("reserved")
    newcomer = Raw(daemon)
    newcomer.say("reserve", size=6 << 20)
    assert "idle producers" in newcomer.expect("error")["reason"]
