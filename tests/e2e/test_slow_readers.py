"""Subscribers that read too slowly, under `slow-readers` and in the mode `skip`."""

import json
import os

import numpy as np
import pytest
import rimlight
from client_calls import WAIT_MS
from harness import TESTS, TIMEOUT, finish, noise, run, running, wait_until

IMAGE = noise((256, 512))  # a backlog is full with four of these
FLAGS = "--chain", "copy", "--memory", "16M", "--stall", "1h"
COUNT = 40


def subscriber_of(status, topic):
    return next(client for client in status["clients"]["list"] if client.get("topic") == topic)


def send_and_read(daemon, count=COUNT, stream="default", output="main", mode="all"):
    """A healthy subscriber must get each frame before the next is sent."""
    with (
        rimlight.Subscriber(daemon.serve, f"{stream}/{output}", mode) as frames,
        rimlight.Producer(daemon.serve, stream) as producer,
    ):
        for number in range(count):
            producer.send(IMAGE, timeout=TIMEOUT)
            frame = frames.read(TIMEOUT)
            assert (frame.frame, frame.lost_before) == (number, 0)


@pytest.mark.parametrize(("setting", "mode"), [("wait", "skip"), ("skip", "all")])
@pytest.mark.parametrize("topic", ["default/main", "default/raw"])
def test_a_reader_that_skips_loses_only_its_own_results_and_can_count_them(
    start, transport, connect, setting, mode, topic
):
    daemon = start(*FLAGS, "--slow-readers", setting)
    call = connect(daemon.serve)
    call("subscribe", topic, mode, WAIT_MS)
    send_and_read(daemon)
    entry = subscriber_of(daemon.settle(COUNT), topic)
    assert entry["skipped_results"] > COUNT / 2 and not entry["holds_up_stream"]

    kept = COUNT - entry["skipped_results"]
    results = [call("read", WAIT_MS) for _ in range(kept)]
    assert [(r["frame"], r["lost_before"]) for r in results] == [(n, 0) for n in range(kept)]
    assert results[-1]["data"] == IMAGE.tobytes().hex()
    assert sum(call("behind")) == COUNT - kept
    daemon.client().process(IMAGE, frame=COUNT)
    assert call("read", WAIT_MS)["lost_before"] == COUNT - kept


def test_a_reader_that_skips_loses_nothing_while_it_keeps_up(start):
    send_and_read(start(*FLAGS), mode="skip")


def test_a_forgotten_reader_that_skips_stays_connected_and_gives_up_its_backlog(start):
    daemon = start(*FLAGS[:-1], "0.3s")
    with rimlight.Subscriber(daemon.serve, "default/raw", "skip"):
        send_and_read(daemon)
        status = daemon.wait_for(lambda s: not subscriber_of(s, "default/raw")["backlog"])
        entry = subscriber_of(status, "default/raw")
        assert entry["delivered"] + entry["skipped_results"] == COUNT
        assert not status["clients"]["cut_off"]


def test_under_wait_the_log_and_the_status_name_the_reader(start):
    daemon = start(*FLAGS)
    with rimlight.Subscriber(daemon.serve, "slow/raw"):
        pusher = daemon.pusher()
        for _ in range(12):
            pusher.send(IMAGE, stream="slow")
        daemon.wait_for(lambda status: subscriber_of(status, "slow/raw")["holds_up_stream"])
        send_and_read(daemon, 3, "other")
        assert "its stream is waiting for it" in run("rimlight", "status", env=daemon.at).stdout
        log = wait_until(lambda: daemon.log, lambda log: "stream slow is waiting" in log)
        line = next(line for line in log.splitlines() if "stream slow is waiting" in line)
        assert str(os.getpid()) in line and "slow/raw" in line


def test_a_streams_setting_overrides_the_daemons_and_a_reload_frees_the_stream(start, tmp_path):
    settings = tmp_path / "settings.ini"
    settings.write_text("[daemon]\nslow-readers = skip\n[stream kept]\nslow-readers = wait\n")
    daemon = start(*FLAGS, "--config", settings)
    with rimlight.Subscriber(daemon.serve, "kept/raw"), rimlight.Subscriber(daemon.serve, "a/raw"):
        send_and_read(daemon, stream="a")
        pusher = daemon.pusher()
        for _ in range(COUNT):
            pusher.send(IMAGE, stream="kept")
        status = daemon.wait_for(lambda s: subscriber_of(s, "kept/raw")["holds_up_stream"])
        rules = {stream["name"]: stream["slow_readers"] for stream in status["streams"]}
        assert rules == {"a": "skip", "kept": "wait"}
        assert "slow-readers = wait" in rimlight.config(daemon.serve)
        settings.write_text("[daemon]\nslow-readers = skip\n")
        rimlight.reload(daemon.serve)
        assert daemon.settle(2 * COUNT)["frames"]["processed"] == 2 * COUNT


def test_a_forgotten_notebook_does_not_stop_the_example_feedback_loop(start):
    daemon = start("--config", TESTS.parent / "config" / "feedback.ini", *FLAGS[2:])
    with rimlight.Subscriber(daemon.serve, "cam1/raw"):
        send_and_read(daemon, stream="cam1", output="beam", mode="latest")


def test_recv_can_skip(start, tmp_path):
    daemon = start(*FLAGS)
    with running("rimlight", "recv", "--skip", "--count", 1, env=daemon.at) as reader:
        daemon.wait_for_subscribers(1)
        assert subscriber_of(daemon.status(), "default/main")["mode"] == "skip"
        daemon.client().process(np.ones((2, 3), "u1"))
        assert json.loads(finish(reader)[0])["shape"] == [2, 3]
    done = run("rimlight", "recv", "--skip", "--latest", env=daemon.at)
    assert done.returncode == 2 and "give only one" in done.stderr


def test_a_paused_reader_can_be_lent_a_thousand_results_with_the_largest_meta(start):
    daemon = start("--chain", "copy", "--memory", "2G", "--stall", "1h")
    with rimlight.Subscriber(daemon.serve, mode="skip") as frames:
        with rimlight.Producer(daemon.serve) as producer:
            for _ in range(1024):
                producer.send(IMAGE[:2, :2], meta="x" * 63_000)
        assert [frames.read(TIMEOUT).frame for _ in range(1024)] == list(range(1024))
