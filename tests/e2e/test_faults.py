"""Whichever OpenCL call fails or hangs, frames are right, or rejected, or the daemon ends."""

import os
import re
import signal
from collections import Counter

import numpy as np
import oracle
import pytest
import rimlight
from faults import SHIM, with_shim
from harness import TIMEOUT, Daemon, Silence, frame_parts, noise, wait_until

CHAIN = "median | canny high=70%"  # several passes, scratch memory, and a summary
IMAGES = [noise((20, 24), "uint8", seed) >> seed for seed in range(4)]
CALLS = sorted(set(re.findall(rb"\bcl[A-Z]\w+", SHIM.read_bytes()))) if SHIM.exists() else []
# The calls that a helper makes for each kernel, or for its device, and which of them is to fail.
HELPER_CALLS = {
    "clCreateContext": 1,
    "clCreateProgramWithSource": 1,
    "clBuildProgram": 3,
    "clCreateKernel": 1,
    "clEnqueueNDRangeKernel": 1,
    "clFinish": 1,
    "clGetProgramInfo": 2,
}


def answer(daemon, client):
    """The next ack, or None if the daemon has ended."""
    wait_until(lambda: client.socket.poll(20) or daemon.process.poll() is not None)
    return client.expect("ack") if client.socket.poll(0) else None


def faulty(fault, cache):
    return with_shim(RIMLIGHT_FAULT=fault, CACHE_DIRECTORY=str(cache))


def run_with_fault(fault, cache, *flags, **env):
    """Returns the daemon's exit status, its log, and the results that it gave."""
    try:
        daemon = Daemon("--chain", CHAIN, *flags, env=faulty(fault, cache) | env, quiet=True)
    except Silence as silence:
        return *silence.args, {}
    with daemon:
        producer, subscriber, results = daemon.client(), daemon.client().subscribe(), {}
        for number, image in enumerate(IMAGES):
            producer.send("frame", *frame_parts(image))
            if not (ack := answer(daemon, producer)):
                break
            if ack["outcome"] == "processed":
                results[number] = subscriber.receive()
            else:
                assert ack["outcome"] == "rejected" and re.search("OpenCL|compile", ack["reason"])
        daemon.process.send_signal(signal.SIGTERM)
        daemon.expected_exit = daemon.process.wait(TIMEOUT)
        return daemon.expected_exit, daemon.log, results


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    """For a cold cache and a warm one, how often each call is made; and the right results."""
    cache = tmp_path_factory.mktemp("cache")
    runs = [run_with_fault("list", cache) for _ in range(2)]
    for image, result in zip(IMAGES, runs[0][2].values(), strict=True):
        low, high = result.header["thresholds"]
        assert np.array_equal(result.image, oracle.apply(f"median | canny {low=} {high=}", image))
    return cache, *(Counter(re.findall(r"called (\w+)", log)) for _, log, _ in runs), runs[0][2]


def check(outcome, expected, fault):
    status, log, results = outcome
    assert status == 0 or (status == 1 and re.search("OpenCL|hangs", log)), f"{fault}\n{log}"
    for number, result in results.items():
        assert result.header["thresholds"] == expected[number].header["thresholds"], fault
        assert np.array_equal(result.image, expected[number].image), fault


@pytest.mark.parametrize("call", map(bytes.decode, CALLS))
def test_a_call_that_fails_gives_no_wrong_result(healthy, call, tmp_path):
    cache, cold, warm, expected = healthy
    count = warm[call] or cold[call]
    if not count:
        pytest.skip("on this device the daemon itself makes no such call")
    every = os.environ.get("RIMLIGHT_THOROUGH")
    for nth in range(1, count + 1) if every else sorted({count // 2 + 1, count}):
        fault = f"{call} {nth} fail"
        outcome = run_with_fault(fault, cache if warm[call] else tmp_path / str(nth))
        assert nth > 1 or "struck" in outcome[1]
        check(outcome, expected, fault)


def run_with_helper_fault(fault, folder):
    """Starts with an empty cache, so that helpers compile the self-test and then the chain."""
    folder.mkdir()
    (folder / "fault").write_text(fault)
    return run_with_fault("", folder, RIMLIGHT_HELPER_FAULT_FILE=str(folder / "fault"))


@pytest.mark.parametrize("call", HELPER_CALLS)
def test_a_call_that_fails_in_a_compile_helper_gives_no_wrong_result(healthy, call, tmp_path):
    for nth in range(1, 9) if os.environ.get("RIMLIGHT_THOROUGH") else [HELPER_CALLS[call]]:
        fault = f"{call} {nth} fail"
        outcome = run_with_helper_fault(fault, tmp_path / str(nth))
        check(outcome, healthy[3], fault)
        assert nth != HELPER_CALLS[call] or "struck" in outcome[1] or "(gpu)" in outcome[1]


def test_a_failure_between_cannys_passes_leaves_nothing_for_the_next_frames(healthy):
    cache, _, warm, expected = healthy
    passes = warm["clEnqueueNDRangeKernel"] - 3 * 7
    for nth in range(max(passes - 6, 1), passes + 1):
        outcome = run_with_fault(f"clEnqueueNDRangeKernel {nth} fail", cache)
        check(outcome, expected, nth)
        assert outcome[2].keys() == {1, 2, 3}


@pytest.mark.parametrize("shape", [(64, 64), (1024, 1024)])  # copied on the loop, and off it
def test_a_failure_in_the_raw_output_costs_the_others_no_frame(healthy, shape):
    second_raw = faulty("clEnqueueReadBuffer 4 fail", healthy[0])
    image = noise(shape)
    with Daemon("--chain", "median", env=second_raw) as daemon:
        main, raw = daemon.client().subscribe(), daemon.client().subscribe("default/raw")
        producer = daemon.client()
        for _ in range(3):
            assert producer.process(image)["outcome"] == "processed"
            assert np.array_equal(main.receive().image, oracle.apply("median", image))
        assert [raw.receive().header["missing"] for _ in range(2)] == [0, 1]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("clCreateContext 1", "starting"),
        ("clCreateKernel 1", "building a chain"),
        ("clFlush 2", "a turn of the loop"),
        ("clWaitForEvents 2", "finishing a frame"),
        ("clReleaseContext 1", "stopping"),
    ],
)
def test_a_device_that_hangs_ends_the_daemon_with_the_cause(healthy, fault, cause):
    outcome = run_with_fault(f"{fault} hang", healthy[0], "--hang", "0.5s")
    check(outcome, healthy[3], fault)
    assert outcome[0] == 1 and f"hangs: {cause}" in outcome[1]


@pytest.mark.parametrize(
    "call",
    ["clEnqueueNDRangeKernel", "clEnqueueReadBuffer", "clEnqueueMarkerWithWaitList", "clFlush"],
)
def test_a_failure_never_makes_a_sum_count_a_frame_twice(healthy, call):
    """Each frame is a different bit, so a sum shows exactly which frames went into it."""

    def sums(fault):
        chain = "average frames=3 mode=sum | convert type=float32"
        with Daemon("--chain", chain, env=faulty(fault, healthy[0]), quiet=True) as daemon:
            main, producer = daemon.client().subscribe(), daemon.client()
            daemon.client().subscribe("default/raw", credit=9)
            acks = [producer.process(np.full((2, 2), 1 << n, "uint16")) for n in range(9)]
            results = [main.receive() for _ in range(2)]
            return results, [ack["outcome"] for ack in acks], daemon.log

    calls = sums("list")[2].count(f"called {call}")
    late = range(calls // 2, calls) if os.environ.get("RIMLIGHT_THOROUGH") else []
    for nth in {calls * 2 // 3, calls * 2 // 3 + 1, *late}:
        results, outcomes, log = sums(f"{call} {nth} fail")
        assert "struck" in log and outcomes.count("processed") >= 8
        for result in results:
            first, last = result.header["first_frame"], result.header["frame"]
            assert last == first + 2 and outcomes[first : last + 1] == ["processed"] * 3
            assert (result.image == 7 << first).all()


def test_a_build_that_failed_is_tried_again(healthy):
    with Daemon("--chain", CHAIN, env=faulty("clCreateKernel 1 fail", healthy[0])) as daemon:
        client = daemon.client()
        assert "OpenCL" in client.process(IMAGES[0])["reason"]
        wait_until(lambda: client.process(IMAGES[0])["outcome"] == "processed")


@pytest.mark.parametrize("call", ["clWaitForEvents", "clCreateKernel"])
def test_an_edit_waits_neither_for_another_streams_job_nor_for_its_build(healthy, tmp_path, call):
    settings = tmp_path / "two.ini"
    settings.write_text(
        "[output a]\nstream = a\nchain = threshold level=5\n[output b]\nstream = b\nchain = copy\n"
    )
    with Daemon("--config", settings, env=faulty("list", healthy[0]), quiet=True) as daemon:
        daemon.client().process(IMAGES[0], stream="a")
        nth = daemon.log.count(f"called {call}") + 1
    with Daemon("--config", settings, env=faulty(f"{call} {nth} hang", healthy[0])) as daemon:
        daemon.client().process(IMAGES[0], stream="a")
        daemon.pusher().send(IMAGES[0], stream="b")
        wait_until(lambda: "struck" in daemon.log)
        assert rimlight.set(daemon.serve, "a", "threshold.level=9") == 2
        daemon.kill()


def test_systemds_watchdog_is_fed_until_the_device_hangs(healthy):
    env = faulty("clWaitForEvents 1 hang", healthy[0]) | {"WATCHDOG_USEC": "100000"}
    with Daemon("--chain", "copy", env=env) as daemon:
        daemon.wait_for_notice("WATCHDOG=1")
        daemon.pusher().send(IMAGES[0])
        wait_until(lambda: sum("waiting for the device" in line for line in daemon.notices) > 3)
        assert "WATCHDOG=1" not in daemon.notices[-3:]
        daemon.kill()
