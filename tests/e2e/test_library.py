"""librimlight, through tests/driver/traffic.c and the examples."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness import BIN, TESTS, finish, run, running


def reading(daemon, count, mode="all", pause_us=0):
    return running("traffic", "read", mode, count, pause_us, "copy", env=daemon.at)


def sending(daemon, count, fps=0):
    return running("traffic", "send", 16, 8, "uint16", count, fps, "copy", env=daemon.at)


def report_of(reader):
    return json.loads(finish(reader)[0])


def wait_for_frames(daemon, count):
    daemon.wait_for(lambda status: status["frames"]["processed"] >= count)


def test_many_frames_reach_a_slow_subscriber_once_each_and_in_order(start, transport):
    count = 100_000 if transport == "local" or os.environ.get("RIMLIGHT_THOROUGH") else 20_000
    daemon = start("--chain", "copy", "--memory", "64M")
    with reading(daemon, count, pause_us=100) as reader:
        daemon.wait_for_subscribers(1)
        with sending(daemon, count) as sender:
            sender.wait(300)
            finish(sender)
        report = report_of(reader)
    expected = {"read": count, "lost": 0, "wrong": 0, "repeats": 0, "local": transport == "local"}
    assert report.items() >= expected.items()


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_across_a_restart_each_frame_is_delivered_or_reported_lost(start, transport, how, tmp_path):
    address = f"ipc://{tmp_path}/serve"
    daemon = start("--chain", "copy", serve=address)
    with reading(daemon, 1500) as reader:
        daemon.wait_for_subscribers(1)
        with sending(daemon, 1500, fps=1000) as sender:
            wait_for_frames(daemon, 100)
            getattr(daemon, how)()
            start("--chain", "copy", serve=address)
            finish(sender)  # so each was acknowledged as processed
        report = report_of(reader)
    # Repeats that the subscriber missed count as lost too.
    assert 0 <= report["read"] - report["repeats"] + report["lost"] - 1500 <= report["lost"] < 500
    assert (report["restarts"], report["wrong"]) == (1, 0)


def test_a_killed_producers_frames_are_finished_and_its_pool_comes_back(start, transport):
    daemon = start("--chain", "copy")
    reader = daemon.client().subscribe(credit=0)
    with sending(daemon, 10**6) as sender:
        wait_for_frames(daemon, 100)
        sender.kill()
    reader.send("credit", credit=8)
    read = 0
    while (status := daemon.status())["frames"]["in_flight"] or read < status["frames"]["received"]:
        for _ in range(status["frames"]["received"] - read):
            assert reader.receive().header["frame"] == read
            read += 1
    daemon.wait_for(lambda s: not s["memory"]["leased_bytes"] and s["clients"]["connected"] == 1)


def test_a_killed_subscriber_costs_another_no_frame(start, transport):
    daemon = start("--chain", "copy", "--memory", "16M")
    with reading(daemon, 3000) as reader, reading(daemon, 3000, pause_us=9000) as victim:
        daemon.wait_for_subscribers(2)
        with sending(daemon, 3000) as sender:
            wait_for_frames(daemon, 100)
            victim.kill()
            finish(sender)
        assert report_of(reader).items() >= {"read": 3000, "lost": 0, "wrong": 0}.items()
    daemon.wait_for(lambda status: not status["memory"]["held_bytes"])


def test_latest_accounts_for_what_it_skips(start, transport):
    daemon = start("--chain", "copy")
    with reading(daemon, 5000, "latest", pause_us=2000) as reader:
        daemon.wait_for_subscribers(1)
        with sending(daemon, 5000) as sender:
            finish(sender)
        report = report_of(reader)
    assert report["read"] + report["lost"] == 5000 and report["lost"] and not report["wrong"]


def test_the_examples_work(daemon, transport):
    with running("subscribe", env=daemon.at) as reader:
        daemon.wait_for_subscribers(1)
        assert run("produce", env=daemon.at).returncode == 0
        lines = finish(reader)[0].splitlines()
    assert lines == [f"frame {n}: 640x480 uint16, 0 lost before" for n in range(100)]


def shell(command, **env):
    return subprocess.run(
        command, shell=True, env=os.environ | env, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.mark.skipif(
    not shutil.which("cmake") or not (BIN.parent / "CMakeCache.txt").exists(),
    reason="it needs the build folder",
)
def test_the_installed_library_serves_pkg_config_cmake_and_cpp(tmp_path):
    examples, prefix = TESTS.parent / "client" / "examples", tmp_path / "prefix"
    shell(f"cmake --install '{BIN.parent}' --prefix {prefix}")
    listed = (BIN.parent / "install_manifest.txt").read_text().splitlines()
    assert set(listed) == {str(path) for path in prefix.rglob("*") if not path.is_dir()}
    (library,) = prefix.rglob("librimlight.so")
    assert "librimlight.so.0" in shell(f"readelf -d {library}")
    exported = {line.split()[-1] for line in shell(f"nm -D --defined-only {library}").splitlines()}
    declared = re.findall(r"RIM_API [^(]*?(rim_\w+)\(", (prefix / "include/rimlight.h").read_text())
    assert exported == set(declared)

    needs = {"asan": "-fsanitize=address,undefined", "tsan": "-fsanitize=thread"}
    sanitize = "".join(flag for name, flag in needs.items() if name in shell(f"ldd {library}"))
    flags = shell(
        "pkg-config --cflags --libs rimlight", PKG_CONFIG_PATH=f"{library.parent}/pkgconfig"
    )
    shell(
        f"g++ -Wall -Wextra -Werror {sanitize} "
        f"-x c++ '{examples}/subscribe.c' -o {tmp_path}/a {flags}"
    )
    shell(
        f"cmake -S '{examples}' -B {tmp_path}/b -G Ninja -DCMAKE_PREFIX_PATH={prefix}",
        CFLAGS=sanitize,
    )
    shell(f"cmake --build {tmp_path}/b")
    assert "rimlight 0." in shell(f"{prefix}/bin/rimlight --version")
