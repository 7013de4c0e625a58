"""How rimlight-epics starts, listens, finds its topics and ends."""

import signal
import subprocess
import sys

import numpy as np
import pytest
import rimlight
from epics_lab import (
    DISABLE,
    PROGRAMS,
    ca_get,
    ca_wait,
    ca_wait_for_alarm,
    dots,
    endpoints,
    send,
)
from harness import TIMEOUT, wait_until


def test_the_bridge_waits_for_the_daemon_and_for_a_named_output(start, bridge, pva, tmp_path):
    bridge(endpoints(tmp_path)["serve"], "cam1/late", "cam1/raw")
    pva.wait_for_alarm("cam1:late:Status", "daemon does not answer")
    daemon = start(**endpoints(tmp_path))
    pva.wait_for_alarm("cam1:late:Status", "late")
    rimlight.add(daemon.serve, "late", "stats")
    pva.wait_for_subscription("cam1:late")
    pva.wait_for_subscription("cam1:raw")
    send(daemon, dots((3, 4)))
    pva.wait_for_value("cam1:late:x", 3)
    assert np.array_equal(pva.wait_for_result("cam1:raw:Image").value, dots((3, 4)).ravel())
    assert daemon.status()["clients"]["subscribers"] == 2


def test_a_monitor_continues_after_the_bridge_is_killed_and_started_again(start, bridge, pva):
    daemon = start("--chain", "stats")
    first = bridge(daemon, "cam1/main")
    pva.wait_for_subscription("cam1:main")
    send(daemon, dots((3, 4)))
    pva.wait_for_value("cam1:main:x", 3)
    update = pva.monitor("cam1:main:x")
    first.kill()
    daemon.wait_for_subscribers(0)
    bridge(daemon, "cam1/main")
    daemon.wait_for_subscribers(1)
    send(daemon, dots((5, 4)))
    assert wait_until(update, lambda seen: not seen.alarm.severity).value == 5


def test_without_named_topics_it_follows_streams_and_outputs(start, bridge, pva):
    daemon = start("--chain", "stats")
    bridge(daemon)
    for stream, x in ("cam1", 3), ("cam2", 5):
        send(daemon, dots(), stream)
        pva.wait_for_subscription(f"{stream}:main")
        send(daemon, dots((x, 4)), stream)
    for x in 7, 9:
        rimlight.add(daemon.serve, "extra", "stats", "cam2")
        daemon.wait_for_subscribers(3)
        send(daemon, dots((x, 4)), "cam2")
        pva.wait_for_value("cam2:extra:x", x)
        rimlight.remove(daemon.serve, "extra")
        pva.wait_for_alarm("cam2:extra:x", "no longer has this topic")
        ca_wait_for_alarm("cam2:extra:x", DISABLE)
        daemon.wait_for_subscribers(2)
    assert pva.wait_for_value("cam1:main:x", 3) and pva.wait_for_value("cam2:main:x", 9)


def test_found_topics_are_subscribed_again_before_a_new_daemons_first_frame(
    start, bridge, pva, tmp_path
):
    daemon = start("--chain", "stats", **endpoints(tmp_path))
    send(daemon, dots())
    bridge(daemon)
    pva.wait_for_subscription("cam1:main")
    daemon.stop()
    daemon = start("--chain", "stats above=1", **endpoints(tmp_path))
    pva.wait_for_value("option:main:stats:above", 1)
    rimlight.add(daemon.serve, "later", "stats")
    daemon.wait_for_subscribers(2)
    send(daemon, dots((3, 4)))
    pva.wait_for_value("cam1:main:x", 3)


def test_a_failed_thread_ends_the_program(daemon):
    script = """if True:
        import sys
        from rimlight.epics import _main, _topic
        _topic.Subscriber = None
        sys.exit(_main.main())"""
    command = [sys.executable, "-c", script, "--at", daemon.serve, "cam1/main"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 1 and "TypeError" in done.stderr


def test_topics_past_the_limit_are_left_out_and_logged(start, bridge):
    daemon = start("--chain", "copy")
    for number in range(9):
        rimlight.add(daemon.serve, f"o{number}", "copy", [f"s{n}" for n in range(16)])
    running = bridge(daemon)
    wait_until(lambda: running.log, lambda log: "16 topics, such as" in log)
    daemon.wait_for_subscribers(128)


def test_two_bridges_with_their_own_prefixes_share_a_machine(start, bridge, pva):
    daemons = {prefix: start("--chain", "stats") for prefix in "ab"}
    for x, (prefix, daemon) in enumerate(daemons.items()):
        bridge(daemon, "--prefix", f"rimlight:{prefix}-", "cam1/main")
        daemon.wait_for_subscribers(1)
        send(daemon, dots((x, 4)))
    for x, prefix in enumerate(daemons):
        assert pva.wait_for_value(f"{prefix}-cam1:main:x", x)
        ca_wait(f"{prefix}-cam1:main:x", lambda response, x=x: response.data[0] == x)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly_while_clients_are_connected(daemon, bridge, pva, how):
    running = bridge(daemon, "cam1/main", "--input", "cam2=absent")
    pva.wait_for_subscription("cam1:main")
    ca_get("cam1:main:Status")
    running.stop(how)
    daemon.wait_for_subscribers(0)


def test_the_interface_lists_limit_where_it_listens(daemon, bridge, pva, monkeypatch):
    for name in "EPICS_PVAS_INTF_ADDR_LIST", "EPICS_CAS_INTF_ADDR_LIST":
        monkeypatch.setenv(name, "127.0.0.1")
    bridge(daemon)
    listening = wait_until(
        lambda: subprocess.check_output(["ss", "-Hltn"], text=True).splitlines(),
        lambda lines: len(lines) == 2,
    )
    assert {line.split()[3] for line in listening} == {"127.0.0.1:5064", "127.0.0.1:5075"}


@pytest.mark.parametrize("name", ["EPICS_PVAS_INTF_ADDR_LIST", "EPICS_CAS_INTF_ADDR_LIST"])
def test_an_address_that_the_machine_lacks_ends_it_with_the_cure(daemon, monkeypatch, name):
    monkeypatch.setenv(name, "192.0.2.1")
    command = [PROGRAMS / "rimlight-epics", "--at", daemon.serve]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 1 and name in done.stderr and "Traceback" not in done.stderr
