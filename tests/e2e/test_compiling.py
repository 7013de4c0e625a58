"""The daemon compiles in helper processes, and a build disturbs no other stream or change.

The output `a` takes the stream `a`, and is the one that gets new chains. The output `b` takes the
stream `b`, which must go on whatever happens to the compiler.
"""

import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

import detector
import numpy as np
import oracle
import pytest
import rimlight
from faults import with_shim
from harness import BIN, TIMEOUT, Daemon, frame_parts, noise, run, wait_until
from processes import has_ended, stat_of

IMAGE = noise((8, 12), "uint8")
SETTINGS = """
[output a]
stream = a
chain = threshold level=5
[output b]
stream = b
chain = threshold level=5
"""
RECORD_BYTES = 168


class Change:
    """A request on the local socket. Once this is made, the daemon has queued the change."""

    def __init__(self, daemon, kind, text=None, **keys):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.settimeout(TIMEOUT)
        self.socket.connect(str(daemon.folder / "local"))
        self.answers = []
        self._send(kind, text, **keys)
        self._ping()

    def _send(self, kind, text=None, **keys):
        tail = json.dumps({"rimlight": 1, "type": kind, **keys}).encode()
        tail += b"\0" + text.encode() if text else b""
        self.socket.send(struct.pack("<II", 1, len(tail)).ljust(RECORD_BYTES, b"\0") + tail)

    def _receive(self):
        packet = self.socket.recv(128 << 10)
        assert packet, "the daemon has disconnected"
        while packet:
            end = RECORD_BYTES + struct.unpack_from("<II", packet)[1]
            self.answers.append(json.loads(packet[RECORD_BYTES:end].partition(b"\0")[0]))
            packet = packet[end:]

    def _ping(self):
        self._send("ping")
        while not any(answer["type"] == "ping" for answer in self.answers):
            self._receive()
        self.answers = [answer for answer in self.answers if answer["type"] != "ping"]

    def is_waiting(self):
        self._ping()
        return not self.answers

    def outcome(self):
        """The reason for a refusal, or else the revision, if there is one."""
        with self.socket:
            while not self.answers:
                self._receive()
        return self.answers[0].get("reason") or self.answers[0].get("revision")


def children(daemon):
    pids = [int(entry.name) for entry in Path("/proc").glob("[0-9]*")]
    return [pid for pid in pids if stat_of(pid)[1:2] == [str(daemon.process.pid)]]


def stopped_helpers(daemon, count=1):
    def look():
        return [pid for pid in children(daemon) if stat_of(pid)[:1] == ["T"]]

    return wait_until(look, lambda pids: len(pids) == count)


def has_had_children(daemon):
    return stat_of(daemon.process.pid)[8] != "0"  # the page faults of those that have ended


def with_mount(arguments):
    """A prefix that gives the daemon a mount namespace of its own, with one more mount."""
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("it needs the right to make namespaces")
    return ["unshare", "-rm", "sh", "-c", f'mount {arguments} && exec "$@"', "sh"]


def check(daemon, stream, chain, image=IMAGE):
    client = daemon.client().subscribe(f"{stream}/{stream}")
    assert client.process(image, stream=stream)["outcome"] == "processed"
    np.testing.assert_array_equal(client.receive().image, oracle.apply(chain, image))
    client.send("bye")


def check_other_stream(daemon):
    check(daemon, "b", "threshold level=5")


@pytest.fixture(scope="module")
def first_cache(tmp_path_factory):
    """A cache with the self-test and the first chain, and nothing else."""
    cache = tmp_path_factory.mktemp("cache")
    with Daemon("--chain", "threshold level=5", env={"CACHE_DIRECTORY": str(cache)}) as daemon:
        daemon.client().process(IMAGE)
        return cache, daemon.status()["device"]


@pytest.fixture
def pocl(first_cache):
    if not re.match("(pthread|cpu)-", first_cache[1]["name"]):
        pytest.skip("the device is not PoCL's")


@pytest.fixture
def fault(tmp_path):
    """fault("clBuildProgram 1 stop") applies to the helpers that start afterwards."""
    return (tmp_path / "fault").write_text


@pytest.fixture
def two_streams(start, first_cache, tmp_path):
    shutil.copytree(first_cache[0], tmp_path / "cache")
    (tmp_path / "two.ini").write_text(SETTINGS)

    def start_both(*flags, env=None, **options):
        env = with_shim(
            RIMLIGHT_HELPER_FAULT_FILE=str(tmp_path / "fault"),
            CACHE_DIRECTORY=str(tmp_path / "cache"),
        ) | (env or {})
        flags = "--config", tmp_path / "two.ini", "--state", tmp_path, *flags
        daemon = start(*flags, env=env, **options)
        check(daemon, "a", "threshold level=5")
        check_other_stream(daemon)
        return daemon

    return start_both


def stop_build(daemon, fault, kind="set", text="median", **keys):
    """Returns a change whose helper has stopped itself, and the helper."""
    fault("clBuildProgram 1 stop")
    change = Change(daemon, kind, text, **{"name": "a"} | keys)
    [helper] = stopped_helpers(daemon)
    fault("")
    return change, helper


# Streams


def test_streams_go_on_while_a_chain_or_a_new_format_is_compiled(two_streams, fault):
    daemon = two_streams()
    # Everything was cached. NVIDIA's driver starts a program of its own.
    assert not has_had_children(daemon) or daemon.status()["device"]["kind"] == "gpu"
    change, helper = stop_build(daemon, fault)
    check(daemon, "a", "threshold level=5")
    check_other_stream(daemon)
    os.kill(helper, signal.SIGCONT)
    assert change.outcome() == 2
    check(daemon, "a", "median")

    fault("clBuildProgram 1 stop")
    client = daemon.client()
    client.send("frame", *frame_parts(noise((8, 12)), stream="a"))
    [helper] = stopped_helpers(daemon)
    check_other_stream(daemon)
    os.kill(helper, signal.SIGCONT)
    assert client.expect("ack")["outcome"] == "processed" and not children(daemon)


@pytest.mark.parametrize(
    ("setting", "mode"), [("wait", "skip"), ("wait", "latest"), ("skip", "all")]
)
def test_a_stream_goes_on_while_raw_is_compiled_for_a_reader_that_may_not_slow_it(
    two_streams, fault, setting, mode
):
    daemon = two_streams("--slow-readers", setting)
    fault("clBuildProgram 1 stop")
    with rimlight.Subscriber(daemon.serve, "b/raw", mode) as raws:
        client = daemon.client()
        client.send("frame", *frame_parts(IMAGE, stream="b"))
        [helper] = stopped_helpers(daemon)
        assert client.process(IMAGE, stream="b")["outcome"] == "processed"
        os.kill(helper, signal.SIGCONT)
        wait_until(lambda: 'built "copy"' in daemon.log)
        client.send("frame", *frame_parts(IMAGE, stream="b"))
        assert raws.read(TIMEOUT).lost_before in (1, 2)


@pytest.mark.parametrize("specialization", ["0", "1"])
def test_on_pocl_the_daemon_needs_no_compiler_for_a_helpers_binary(
    pocl, two_streams, tmp_path, specialization
):
    """The second daemon has an empty cache for PoCL, and compiling would start the linker."""
    env = {"POCL_WORK_GROUP_SPECIALIZATION": specialization, "RIMLIGHT_FAULT": "list"}
    first = two_streams(env=env)
    assert rimlight.set(first.serve, "a", "median") == 2
    assert "called clCreateProgramWithSource" not in first.log
    second = two_streams(env=env | {"POCL_CACHE_DIR": str(tmp_path / "empty")})
    assert rimlight.set(second.serve, "a", "median") == 2
    check(second, "a", "median", noise((300, 5000), "uint8"))
    assert not has_had_children(second)


def test_a_compiler_that_crashes_costs_only_its_change(two_streams, fault):
    daemon = two_streams()
    fault("clBuildProgram 1 crash")
    assert "the compiler crashed (Aborted)" in Change(daemon, "set", "median", name="a").outcome()
    change, helper = stop_build(daemon, fault)
    os.kill(helper, signal.SIGKILL)
    assert "the compiler was killed" in change.outcome()
    check(daemon, "a", "threshold level=5")
    check_other_stream(daemon)
    assert rimlight.set(daemon.serve, "a", "median") == 2


def test_a_compiler_that_hangs_costs_only_its_change_or_its_format(two_streams, fault):
    daemon = two_streams("--hang", "0.5s")
    fault("clGetPlatformIDs 1 hang")
    change, client = Change(daemon, "set", "median", name="b"), daemon.client()
    client.send("frame", *frame_parts(noise((8, 12)), stream="a"))
    check_other_stream(daemon)
    assert "the compiler hangs: it was stopped after 5 s" in change.outcome()
    assert "the compiler hangs" in client.expect("ack")["reason"] and not children(daemon)
    while not children(daemon):  # no frame waits for the next attempt
        assert "the compiler hangs" in client.process(noise((8, 12)), stream="a")["reason"]
    check(daemon, "a", "threshold level=5")
    check_other_stream(daemon)
    [helper] = children(daemon)
    daemon.stop()
    assert not stat_of(helper)


def test_on_a_full_disk_a_change_fails_with_the_cause(pocl, two_streams, tmp_path):
    cached = two_streams()
    rimlight.set(cached.serve, "a", "median")
    (disk := tmp_path / "disk").mkdir()
    prefix = with_mount(f'-t tmpfs -o size=8M none "{disk}"')
    daemon = two_streams(prefix=prefix, env={"POCL_CACHE_DIR": str(disk)})
    filler = Path(f"/proc/{daemon.process.pid}/root{disk}/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(8 << 20))
    for chain in "sobel", "median":  # PoCL has to write the first's source, and the second's binary
        reason = Change(daemon, "set", chain, name="a").outcome()
        assert f"cannot write to its cache {disk}: No space left on device" in reason
        check(daemon, "a", "threshold level=5")
        check_other_stream(daemon)
    filler.unlink()
    assert rimlight.set(daemon.serve, "a", "median") == 2


def test_helpers_are_few_and_other_work_waits_for_none(two_streams, fault, tmp_path):
    packed = f"ipc://{tmp_path}/packed"
    daemon = two_streams("--ingest", f"{packed}?stream=b")
    for number in range(10):
        rimlight.add(daemon.serve, f"c{number}", "copy", ["c", "d"])
    fault("clGetPlatformIDs 1 stop")
    daemon.pusher().send(IMAGE, stream="c")
    daemon.pusher().send(noise((8, 12)), stream="d")
    daemon.wait_for(lambda status: status["frames"]["in_flight"] == 2)  # 20 builds
    helpers = stopped_helpers(daemon, 4)
    assert rimlight.set(daemon.serve, "b", "threshold level=9") == 2
    check(daemon, "b", "threshold level=9")
    reader = daemon.client().subscribe("b/b")
    daemon.pusher(packed).socket.send_multipart(detector.v1_image(IMAGE, 0, "lz4<"))
    np.testing.assert_array_equal(reader.receive().image, oracle.apply("threshold level=9", IMAGE))
    assert children(daemon) == helpers
    for number in reversed(range(10)):  # a build that nobody needs is cancelled
        rimlight.remove(daemon.serve, f"c{number}")
    wait_until(lambda: not children(daemon))


def test_new_kernels_are_refused_before_pocl_has_used_up_the_mappings(pocl, two_streams, tmp_path):
    (limit := tmp_path / "limit").write_text("65530")
    daemon = two_streams(prefix=with_mount(f'--bind "{limit}" /proc/sys/vm/max_map_count'))
    maps = Path(f"/proc/{daemon.process.pid}/maps")
    assert rimlight.set(daemon.serve, "a", "median") == 2
    files = set(re.findall(r"\S+/run\.so", maps.read_text()))
    assert len(files) == daemon.status()["engine"]["programs_built"]  # only the code that runs
    limit.write_text(str(maps.read_text().count("\n")))
    assert "raise vm.max_map_count" in Change(daemon, "set", "sobel", name="a").outcome()
    assert rimlight.set(daemon.serve, "a", "threshold level=7") == 3
    check_other_stream(daemon)


# The helper process


def test_a_helper_gives_way_has_none_of_the_daemons_files_and_dies_with_it(two_streams, fault):
    may_be_real_time = subprocess.run(["chrt", "--rr", "1", "true"]).returncode == 0
    inherit = ["sh", "-c", 'exec "$@" 9</dev/null', "sh"]
    daemon = two_streams(prefix=[*inherit, *(["chrt", "--rr", "1"] if may_be_real_time else [])])
    fault("clGetPlatformIDs 1 stop")
    Change(daemon, "set", "median", name="a")
    [helper] = stopped_helpers(daemon)
    check_other_stream(daemon)
    assert sorted(os.listdir(f"/proc/{helper}/fd")) == ["0", "1", "2"]
    assert os.sched_getscheduler(helper) == os.SCHED_BATCH
    assert os.getpriority(os.PRIO_PROCESS, helper) >= 5
    daemon.kill()
    wait_until(lambda: has_ended(helper))


@pytest.mark.parametrize("through_loader", [False, True])
def test_helpers_start_after_the_program_has_been_replaced(two_streams, tmp_path, through_loader):
    program = Path(shutil.copy(BIN / "rimlightd", tmp_path))
    loader = re.search(r"/\S+/ld-\S+", subprocess.check_output(["ldd", program], text=True))[0]
    prefix = [loader, "--library-path", tmp_path] if through_loader else []
    # Under a loader ThreadSanitizer finds no symbols, and so could not apply its suppressions.
    daemon = two_streams(program=program, prefix=prefix, env={"TSAN_OPTIONS": "report_bugs=0"})
    program.unlink()
    shutil.copy("/bin/false", program)
    assert rimlight.set(daemon.serve, "a", "median") == 2 and has_had_children(daemon)
    assert "compiles by itself" not in daemon.log
    check(daemon, "a", "median")
    check_other_stream(daemon)


def test_for_a_gpu_a_helper_launches_nothing_and_may_be_refused_the_device(
    pocl, two_streams, fault
):
    daemon = two_streams(env={"RIMLIGHT_POSE": "gpu", "RIMLIGHT_FAULT": "list"}, device="gpu")
    fault("list")
    assert rimlight.set(daemon.serve, "a", "copy") == 2
    calls = re.findall(r"compiler: helper called (\w+)", daemon.log)
    assert calls.count("clCreateContext") == 1 and "clBuildProgram" in calls
    assert not any(call.startswith("clEnqueue") for call in calls)
    assert not re.search("^called clCreateProgramWithSource", daemon.log, re.MULTILINE)
    fault("clCreateContext 1 fail")
    assert rimlight.set(daemon.serve, "a", "median") == 3
    assert re.search("compiles by itself.*cannot open the device", daemon.log)
    check(daemon, "a", "median")
    check_other_stream(daemon)


def test_the_helpers_flag_is_refused_to_users():
    done = run("rimlightd", "--compile-helper", stdin=subprocess.DEVNULL)
    assert done.returncode == 1 and "only for the daemon's own use" in done.stderr


# The order of changes


def test_changes_to_other_outputs_pass_a_build_and_those_to_its_output_wait(two_streams, fault):
    daemon = two_streams()
    rimlight.add(daemon.serve, "old", "copy", "c")
    first, helper = stop_build(daemon, fault)
    later = Change(daemon, "set", "threshold level=7", name="a"), Change(daemon, "reset", name="a")
    assert rimlight.set(daemon.serve, "b", "threshold.level=9") == 2
    assert "nothing to reset" in rimlight.reset(daemon.serve, "b")
    rimlight.add(daemon.serve, "new", "copy", "c")
    rimlight.remove(daemon.serve, "old")
    check(daemon, "b", "threshold level=9")
    assert all(change.is_waiting() for change in (first, *later))
    os.kill(helper, signal.SIGCONT)
    assert [change.outcome() for change in (first, later[0])] == [2, 3]
    outputs = {each["name"]: each["chain"] for each in daemon.status()["outputs"]}
    assert outputs.items() >= {"a": "threshold level=7", "b": "threshold level=9"}.items()
    assert "new" in outputs and "old" not in outputs


def test_an_edit_does_not_wait_for_another_outputs_build_on_the_same_stream(two_streams, fault):
    daemon = two_streams()
    rimlight.add(daemon.serve, "slow", "median", "c")
    rimlight.add(daemon.serve, "both", "threshold level=5", ["b", "c"])
    fault("clBuildProgram 1 stop")
    daemon.pusher().send(IMAGE, stream="c")
    [helper] = stopped_helpers(daemon)
    assert rimlight.set(daemon.serve, "both", "threshold.level=9") == 2
    check_other_stream(daemon)
    os.kill(helper, signal.SIGCONT)


def test_a_new_output_is_refused_if_others_have_taken_its_place_meanwhile(two_streams, fault):
    daemon = two_streams()
    change, _ = stop_build(daemon, fault, "add", name="late", streams=["a"])
    for number in range(14):
        rimlight.add(daemon.serve, f"c{number}", "copy", "c")
    assert "the limit is 16 outputs" in change.outcome()
    wait_until(lambda: not children(daemon))
    check_other_stream(daemon)


def test_nothing_passes_a_reload_and_a_reload_passes_nothing(two_streams, fault):
    daemon = two_streams()
    first, helper = stop_build(daemon, fault)
    reload, edit = Change(daemon, "reload"), Change(daemon, "set", "threshold.level=9", name="b")
    check_other_stream(daemon)
    assert reload.is_waiting() and edit.is_waiting()
    os.kill(helper, signal.SIGCONT)
    assert first.outcome() == edit.outcome() == 2
    check(daemon, "a", "threshold level=5")
    check(daemon, "b", "threshold level=9")


def test_a_calibration_waits_only_for_a_build_that_uses_it(two_streams, fault):
    daemon = two_streams()

    def calibrate(name, value):
        change = Change(daemon, "calibrate", stream="b", name=name, frames=1)
        daemon.client().process(np.full_like(IMAGE, value), stream="b")
        return change

    calibrate("dark", 1).outcome()
    first, helper = stop_build(daemon, fault, text="flatfield dark=dark")
    assert not calibrate("unused", 2).outcome()
    used = calibrate("dark", 3)
    assert rimlight.set(daemon.serve, "b", "threshold.level=9") == 2 and used.is_waiting()
    os.kill(helper, signal.SIGCONT)
    assert first.outcome() == 2 and not used.outcome()
    client = daemon.client().subscribe("a/a")
    client.process(np.full_like(IMAGE, 10), stream="a")
    assert (client.receive().image == 7).all()
