"""A value that is missing, late or out of date shows as an alarm."""

import math
import signal
import time

import pytest
import rimlight
from epics_lab import (
    COMM,
    INVALID,
    MINOR,
    STALE,
    TIME_NS,
    UDF,
    ca_wait,
    ca_wait_for_alarm,
    dots,
    endpoints,
    send,
    time_ns,
)
from harness import wait_until


def test_a_late_result_is_in_alarm_until_the_bridge_has_caught_up(start, bridge, pva):
    daemon = start("--chain", "stats")
    running = bridge(daemon, "cam1/main", "--late", "1")
    pva.wait_for_subscription("cam1:main")
    running.process.send_signal(signal.SIGSTOP)
    try:
        send(daemon, dots((3, 4)), frame=1)
        time.sleep(1)
    finally:
        running.process.send_signal(signal.SIGCONT)
    response = ca_wait("cam1:main:x", lambda r: r.data[0] == 3)
    assert (response.metadata.severity, response.metadata.status) == (MINOR, STALE)
    pva.wait("cam1:main:Frame", lambda seen: seen.value == 1)
    names = [f"cam1:main:{name}" for name in ("x", "Table", "Rows", "Frame", "Status")]
    for alarm in (pva.get(name).alarm for name in names):
        assert (alarm.severity, alarm.message) == (MINOR, "the result is more than 1 s late")

    def severities():
        send(daemon, dots((5, 4)), time_ns=10**18)  # a camera's wrong clock causes no alarm
        return {pva.get(name).alarm.severity for name in names}

    wait_until(severities, lambda seen: seen == {0})


def test_the_image_of_a_topic_that_is_gone_is_not_kept(start, bridge, pva):
    daemon = start("--chain", "stats")
    rimlight.add(daemon.serve, "extra", "copy", "cam1")
    bridge(daemon)
    pva.wait_for_subscription("cam1:extra")
    send(daemon, dots())
    assert pva.wait_for_result("cam1:extra:Image").value.size
    rimlight.remove(daemon.serve, "extra")
    image = pva.wait_for_alarm("cam1:extra:Image", "no longer has this topic")
    assert image.value is None or not image.value.size


def test_nan_is_an_alarm_of_its_column_until_the_value_exists_again(served, pva):
    daemon = served("stats")
    send(daemon, dots())
    assert math.isnan(pva.wait_for_alarm("cam1:main:x", "does not exist").value)
    assert math.isnan(ca_wait_for_alarm("cam1:main:x", UDF).data[0])
    assert pva.wait_for_value("cam1:main:sum", 0)
    assert pva.get("cam1:main:Table").alarm.severity == MINOR
    send(daemon, dots((3, 4)))
    assert pva.wait_for_value("cam1:main:x", 3) and not pva.get("cam1:main:Table").alarm.severity
    ca_wait("cam1:main:x", lambda r: (r.data[0], r.metadata.severity) == (3, 0))


def test_a_stopped_stream_is_in_alarm_while_another_stays_good(served, pva):
    daemon = served("stats", "cam2/main", "--stale", "1")
    pva.wait_for_subscription("cam2:main")
    send(daemon, dots((3, 4)), time_ns=TIME_NS)
    pva.wait("cam1:main:x", lambda seen: seen.value == 3)
    with rimlight.Producer(daemon.serve, "cam2") as running:

        def severities():
            running.send(dots((5, 6)))
            return [pva.get(f"{stream}:main:x").alarm.severity for stream in ("cam1", "cam2")]

        wait_until(severities, lambda seen: seen == [INVALID, 0])
    for name in "x", "Table", "Frame", "Rows", "Status":
        assert time_ns(pva.wait_for_alarm(f"cam1:main:{name}", "for 1 s").timeStamp) != TIME_NS
    assert ca_wait_for_alarm("cam1:main:x", STALE).data[0] == 3
    update = pva.monitor("cam1:main:x")
    send(daemon, dots((7, 4)))
    seen = update()
    assert (seen.value, seen.alarm.severity) == (7, 0)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_lost_daemon_is_an_alarm_until_a_new_one_gives_results(
    served, start, pva, tmp_path, end, transport
):
    daemon = served("stats", **endpoints(tmp_path))
    send(daemon, dots((3, 4)))
    pva.wait_for_value("cam1:main:x", 3)
    getattr(daemon, end)()
    for name in "cam1:main:x", "cam1:main:Table", "option:main:stats:above":
        pva.wait_for_alarm(name, "daemon does not answer")
    ca_wait_for_alarm("cam1:main:x", COMM)
    daemon = start("--chain", "stats above=1", **endpoints(tmp_path))
    pva.wait_for_value("option:main:stats:above", 1)
    daemon.wait_for_subscribers(1)
    pva.wait_for_alarm("cam1:main:x", "waiting")
    send(daemon, dots((5, 4)))
    pva.wait_for_value("cam1:main:x", 5)


def test_a_frozen_daemon_is_an_alarm(served, pva):
    daemon = served("copy")
    send(daemon, dots())
    pva.wait_for_value("cam1:main:Status", "ok")
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        pva.wait_for_alarm("cam1:main:Image", "daemon does not answer")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    send(daemon, dots())
    pva.wait("cam1:main:Image", lambda seen: not seen.alarm.severity)


def test_a_stream_that_the_daemon_replaces_goes_into_alarm(start, bridge, pva):
    daemon = start("--chain", "stats")
    for number in range(64):
        send(daemon, dots(), f"old{number}")
    bridge(daemon)
    pva.wait_for_subscription("old0:main")
    daemon.wait_for(lambda status: status["streams"][0]["idle_s"] > 10)
    send(daemon, dots(), "new")
    pva.wait_for_alarm("old0:main:Status", "no longer has this topic")
    pva.wait_for_subscription("new:main")
    daemon.wait_for_subscribers(64)


def test_a_change_of_kind_or_columns_puts_the_old_variables_in_alarm(served, pva):
    daemon = served("copy")

    def change(chain, number):
        rimlight.set(daemon.serve, "main", chain)
        send(daemon, dots((3, 4)), frame=number)
        pva.wait_for_value("cam1:main:Frame", number)

    def severities(*names):
        return [pva.get(f"cam1:main:{name}").alarm.severity for name in names]

    change("copy", 1)
    change("stats", 2)
    assert severities("Image", "Table", "x", "mean") == [INVALID, 0, 0, 0]
    table = pva.monitor("cam1:main:Table")
    change("spots level=10", 3)
    assert severities("Image", "Table", "x", "mean", "area") == [INVALID, 0, 0, INVALID, 0]
    assert table().value.area.tolist() == [1]
    change("copy", 4)
    assert severities("Image", "Table", "x", "Rows") == [0, INVALID, INVALID, INVALID]
