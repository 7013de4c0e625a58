"""The choice of a device, and the self-test that comes before it.

PoCL offers two devices here, and tests/driver/faults.c makes the first pose as a faulty GPU.
"""

import re

import numpy as np
import oracle
import pytest
from faults import with_shim
from harness import Silence, noise, run

SKIPPED_KERNEL = "clEnqueueNDRangeKernel 2 skip"  # the first launch only warms the kernel up
FAULTS = [("gpu", SKIPPED_KERNEL, "wrong pixels"), ("old", "", "OpenCL 1.2 is needed")]


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "pocl.icd").write_text("libpocl.so.2")
    return lambda pose="gpu", fault="", devices="pthread pthread": with_shim(
        OCL_ICD_VENDORS=str(tmp_path),
        POCL_DEVICES=devices,
        RIMLIGHT_POSE=pose,
        RIMLIGHT_FAULT=fault,
        CACHE_DIRECTORY=str(tmp_path / "cache"),
    )


@pytest.mark.parametrize(("pose", "fault", "cause"), FAULTS)
def test_auto_passes_over_a_device_that_fails_and_says_why(start, machine, pose, fault, cause):
    daemon = start("--chain", "median", device="auto", env=machine(pose, fault))
    device = daemon.status()["device"]
    assert device["kind"] == "cpu" and device["reason"] in daemon.log
    assert re.search(f"device 0 .* fails the self-test: .*{cause}", device["reason"])
    client, image = daemon.client().subscribe(), noise((9, 9))
    client.process(image)
    np.testing.assert_array_equal(client.receive().image, oracle.apply("median", image))


@pytest.mark.parametrize("device", ["gpu", "0"])
def test_a_device_that_is_asked_for_and_fails_is_not_replaced(start, machine, device):
    with pytest.raises(Silence) as silence:
        start(device=device, env=machine("gpu", SKIPPED_KERNEL))
    status, log = silence.value.args
    assert status == 1 and "fails the self-test: it computes wrong pixels" in log


def test_success_is_cached_and_failure_is_not(machine):
    def listing(fault):
        return run("rimlightd", "--list-devices", env=machine("gpu", fault, "pthread"))

    assert "fails the self-test" in listing(SKIPPED_KERNEL).stdout
    first, second = listing("list"), listing("list")
    assert "passes the self-test (the default" in first.stdout and second.stdout == first.stdout
    assert "called clBuildProgram" in first.stderr and "clBuildProgram" not in second.stderr


def test_a_vendors_extension_is_not_queried_unless_the_device_lists_it(start, machine):
    assert start(device="auto", env=machine()).status()["device"]["kind"] == "gpu"


@pytest.mark.parametrize(
    ("devices", "verdict"),
    [("pthread pthread", "has a GPU, but it fails"), ("pthread", "no device passes")],
)
def test_the_doctor_shows_the_self_test(daemon, machine, devices, verdict):
    done = run("rimlight", "doctor", env=machine("gpu", SKIPPED_KERNEL, devices) | daemon.at)
    assert done.returncode == 1 and re.search(f"FAULT .*{verdict}", done.stdout)
    assert re.search("unused +device 0 .*wrong pixels", done.stdout)
    assert bool(re.search("ok +device 1 .*passes", done.stdout)) == (" " in devices)
