"""The released clients, built from their own commit, work with today's daemon and library."""

import subprocess
import sys

import numpy as np
import pytest
from harness import BIN, TESTS, TIMEOUT, environment, finish, running
from table_frames import send_table, start_table_maker

COMMIT = "b48aac42c85e4c37e90804f8e9025ec31a34af5b"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder with the release's source, its librimlight, and its two example programs."""
    folder = tmp_path_factory.mktemp("release")
    command = ["git", "-C", TESTS.parent, "archive", COMMIT, "client", "proto"]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        pytest.skip("git does not have the released commit")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    flags = "-D_GNU_SOURCE -I. -Iclient/lib/include"
    script = f"""
        cc {flags} -shared -fPIC -fvisibility=hidden -Wl,-soname,librimlight.so.0 \\
            -o librimlight.so.0 proto/*.c client/lib/*.c -lzmq -ljson-c -lm
        for name in produce subscribe; do
            cc {flags} -o $name client/examples/$name.c librimlight.so.0
        done"""
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return folder


def test_the_released_python_client_works(start, transport, release, tmp_path):
    daemon = start("--chain", "crop x=1", "--state", tmp_path)
    done = subprocess.run(
        [sys.executable, TESTS / "released" / "client_1.py"],
        env=environment(PYTHONPATH=str(release / "client" / "python"), **daemon.at),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(release))


@pytest.fixture(params=["released", "today's"])
def library(request, release):
    """The environment in which the released programs use one of the two libraries."""
    folder = release if request.param == "released" else BIN.parent / "lib"
    needs = subprocess.check_output(["ldd", folder / "librimlight.so.0"], text=True)
    sanitizers = [word for word in needs.split() if word.startswith("/") and "san.so" in word]
    return {"LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": " ".join(sanitizers)}


def test_a_program_linked_to_the_released_library_works(start, transport, release, library):
    daemon = start("--chain", "crop x=1")
    env = library | daemon.at
    with running(release / "subscribe", env=env) as reader:
        daemon.wait_for_subscribers(1)
        with running(release / "produce", env=env) as sender:
            finish(sender)
        lines = finish(reader)[0].splitlines()
    assert lines == [f"frame {number}: 639x480 uint16, 0 lost before" for number in range(100)]


def test_a_released_program_is_told_that_it_cannot_read_a_table(
    start, transport, release, library, tmp_path
):
    daemon = start_table_maker(start, tmp_path)
    with running(release / "subscribe", env=library | daemon.at) as reader:
        daemon.wait_for_subscribers(1)
        send_table(daemon.client(), np.ones((2, 3), "uint8"), {"level": 5.0})
        daemon.wait_for(lambda s: any(client.get("delivered") for client in s["clients"]["list"]))
        send_table(daemon.client(), np.ones((2, 1), "f4"), {"columns": ["x"]})
        out, err = finish(reader, 1)
    assert out == "frame 0: 3x2 uint8, 0 lost before\n" and "cam1/main are tables" in err


READ_TABLES = """
import rimlight
def attempt(call):
    try:
        print(call(), flush=True)
    except rimlight.Error as error:
        print(error, flush=True)
attempt(lambda: rimlight.Subscriber(topic="cam1/table"))
with rimlight.Subscriber(topic="cam1/main") as main, rimlight.Subscriber(topic="cam1/raw") as raw:
    attempt(lambda: main.read().frame)
    attempt(lambda: (frame := main.read()).meta["level"] + frame.lost_before)
    print([raw.read().frame for _ in range(3)])
"""


def test_the_released_python_client_is_told_and_keeps_its_other_topics(
    start, transport, release, tmp_path
):
    daemon = start_table_maker(start, tmp_path)
    env = {"PYTHONPATH": str(release / "client" / "python"), **daemon.at}
    with running(sys.executable, "-c", READ_TABLES, env=env) as reader:
        daemon.wait_for_subscribers(2)
        for _ in range(2):
            send_table(daemon.client(), np.ones((0, 1)), {"columns": ["x"]})
        send_table(daemon.client(), np.ones((2, 3), "uint8"), {"level": 0.5})
        at_subscription, at_change, image, raw = finish(reader)[0].splitlines()
    assert "cam1/table are tables" in at_subscription and "cam1/main are tables" in at_change
    assert (image, raw) == ("2.5", "[0, 1, 2]")


def test_a_released_program_cannot_subscribe_to_a_measurement(start, transport, release, library):
    with running(release / "subscribe", env=library | start("--chain", "stats").at) as reader:
        assert "cam1/main are tables" in finish(reader, 1)[1]
