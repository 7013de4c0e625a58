"""The released clients, built from their own commit, work with today's daemon and library."""

import subprocess
import sys

import pytest
from harness import BIN, TESTS, TIMEOUT, environment, finish, running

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


@pytest.mark.parametrize("library", ["released", "today's"])
def test_a_program_linked_to_the_released_library_works(start, transport, release, library):
    folder = release if library == "released" else BIN.parent / "lib"
    needs = subprocess.check_output(["ldd", folder / "librimlight.so.0"], text=True)
    sanitizers = [word for word in needs.split() if word.startswith("/") and "san.so" in word]
    daemon = start("--chain", "crop x=1")
    env = {"LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": " ".join(sanitizers), **daemon.at}
    with running(release / "subscribe", env=env) as reader:
        daemon.wait_for_subscribers(1)
        with running(release / "produce", env=env) as sender:
            finish(sender)
        lines = finish(reader)[0].splitlines()
    assert lines == [f"frame {number}: 639x480 uint16, 0 lost before" for number in range(100)]
