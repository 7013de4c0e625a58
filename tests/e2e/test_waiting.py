"""When the daemon and its clients sleep, spin, and start threads."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import rimlight
from client_calls import WAIT_MS, send
from harness import TIMEOUT, finish, noise, run, running, wait_until
from local_client import assert_serves_others


def tasks_of(pid):
    return list(Path(f"/proc/{pid}/task").iterdir())


def sleeps_of(pid):
    """How often the process's first thread has gone to sleep."""
    lines = Path(f"/proc/{pid}/task/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt"))


def states_of(pid):
    """The states of the process's first thread over a fifth of a second."""
    stat = Path(f"/proc/{pid}/task/{pid}/stat")
    return [time.sleep(0.01) or stat.read_text().rpartition(")")[2].split()[0] for _ in range(20)]


def traffic(daemon, count, fps, size=(40, 30), how="stamp", mode="all", **variables):
    env = daemon.at | variables
    with running("traffic", "read", mode, count, 0, "copy", env=env) as reader:
        daemon.wait_for_subscribers(1)
        assert not run("traffic", "send", *size, "uint16", count, fps, how, env=env).returncode
        report = json.loads(finish(reader)[0])
    assert (report["read"], report["lost"], report["wrong"]) == (count, 0, 0)


@pytest.mark.parametrize("spin", ["no", "yes"])
def test_results_are_the_same_with_and_without_spin(start, transport, spin):
    daemon = start("--chain", "copy", "--spin", spin)
    assert daemon.status()["spin"] is (spin == "yes")
    traffic(daemon, 200, 0, RIMLIGHT_SPIN=spin)
    daemon.wait_for_subscribers(0)
    traffic(daemon, 20, 100, RIMLIGHT_SPIN=spin)
    assert_serves_others(daemon, 3)
    if spin == "yes":
        states = states_of(daemon.process.pid)
        # A GPU's driver can make the loop sleep briefly.
        on_gpu = daemon.status()["device"]["kind"] == "gpu"
        assert states.count("R") > 10 if on_gpu else set(states) == {"R"}


def test_a_spinning_python_subscriber_reads_each_result_once_across_pauses(start):
    daemon = start("--chain", "copy")
    with (
        rimlight.Subscriber(daemon.serve, spin=True) as frames,
        rimlight.Producer(daemon.serve) as producer,
    ):
        for number, chain in enumerate(["copy", "stats", "spots level=70000", "copy"]):
            rimlight.set(daemon.serve, "main", chain)
            producer.send(image := noise((20 + number, 30)))
            frame = frames.read(TIMEOUT)
            assert (frame.frame, frame.lost_before, frame.chain) == (number, 0, chain)
            with pytest.raises(rimlight.Timeout):
                frames.read(0.02)
        assert (frame.array == image).all()


def test_the_daemon_sleeps_once_a_steady_producer_pauses(start, connect):
    daemon = start("--chain", "copy", "--spin", "no")
    call = connect(daemon.serve)
    call("subscribe", "default", "skip", WAIT_MS)
    call("produce", "default", WAIT_MS)
    for _ in range(30):
        send(call, noise((4, 4)))
        time.sleep(0.01)
    call("flush", WAIT_MS)
    wait_until(lambda: set(states_of(daemon.process.pid)) == {"S"})
    before, began = sleeps_of(daemon.process.pid), time.monotonic()
    states_of(daemon.process.pid)
    assert sleeps_of(daemon.process.pid) - before < 5 + 30 * (time.monotonic() - began)


@pytest.mark.parametrize(("spin", "state"), [("0", "S"), ("1", "R")])
def test_a_subscriber_waits_as_it_is_told_and_notices_the_daemons_end(start, spin, state):
    daemon = start()
    with running("rimlight", "recv", env=daemon.at | {"RIMLIGHT_SPIN": spin}) as reader:
        daemon.wait_for_subscribers(1)
        wait_until(lambda: set(states_of(reader.pid)) == {state})
        assert "subscribed" in reader.stderr.readline()
        daemon.kill()
        assert "daemon" in reader.stderr.readline()


@pytest.mark.parametrize("variable", ["RIMLIGHT_SPIN", "RIMLIGHT_COPY_THREADS"])
def test_a_bad_variable_is_named(daemon, variable):
    done = run("rimlight", "recv", "--count", 1, env=daemon.at | {variable: "many"})
    assert done.returncode and variable in done.stderr and "many" in done.stderr
    assert run("rimlightd", "--check", env={"RIMLIGHT_COPY_THREADS": "0"}).returncode == 2


def test_python_refuses_a_bad_spin_and_an_argument_overrides_it(daemon, monkeypatch):
    monkeypatch.setenv("RIMLIGHT_SPIN", "many")
    with pytest.raises(ValueError, match="RIMLIGHT_SPIN is 'many'"):
        rimlight.Subscriber(daemon.serve)
    with pytest.raises(ValueError, match="spin is 'no'"):
        rimlight.Producer(daemon.serve, spin="no")
    with rimlight.Subscriber(daemon.serve, spin=True) as frames, pytest.raises(rimlight.Timeout):
        frames.read(0.05)


@pytest.mark.parametrize(("side", "threads", "more"), [(700, 4, 0), (1024, 1, 0), (1024, 4, 3)])
def test_only_large_frames_start_threads_for_copying(start, side, threads, more):
    daemon = start("--chain", "copy")

    def threads_after_frames(side):
        env = daemon.at | {"RIMLIGHT_COPY_THREADS": str(threads)}
        with rimlight.Subscriber(daemon.serve, mode="skip") as frames:
            arguments = "send", side, side, "uint16", 10**6, 20, "copy"
            with running("traffic", *arguments, env=env) as sender:
                while frames.read(TIMEOUT).array.shape != (side, side):
                    pass
                return len(tasks_of(sender.pid))

    assert threads_after_frames(side) - threads_after_frames(8) == more


def test_frames_that_are_copied_on_several_threads_arrive_whole(start):
    daemon = start("--chain", "copy")
    traffic(daemon, 20, 0, (1001, 999), "copy", "copy", RIMLIGHT_COPY_THREADS="3")


def test_with_reset_on_fork_only_the_loop_has_real_time_priority(start):
    real_time = ["chrt", "--fifo", "--reset-on-fork", "10"]
    if not shutil.which("chrt") or subprocess.run([*real_time, "true"]).returncode:
        pytest.skip("this process may not use real-time priority")
    daemon = start("--chain", "copy", prefix=real_time)
    assert_serves_others(daemon)
    pid = daemon.process.pid
    policies = {int(task.name): os.sched_getscheduler(int(task.name)) for task in tasks_of(pid)}
    assert policies.pop(pid) == os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
    assert set(policies.values()) <= {os.SCHED_OTHER, os.SCHED_BATCH}
