"""A user's stage whose result would be undefined is refused, by the daemon and by --check."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from harness import DEVICE, noise, run

NO_RETURN = "STAGE {\n  if (AT(0, 0) > 100) return 7;\n}\n"
UNDEFINED = [
    (NO_RETURN, r"mine\.cl:4: .*returns no value"),
    ("STAGE {\n}\n", r"mine\.cl:3: .*returns no value"),
    (
        "float f(float a) {\n  if (a) return 7;\n}\nSTAGE { return f(AT(0, 0)); }",
        r"cl:4: .*no value",
    ),
    ("STAGE {\n  float v;\n  if (AT(0, 0) > 100) v = 7;\n  return v;\n}", r"cl:4: .*uninitialized"),
]


def write(folder, code, name="mine"):
    (folder / f"{name}.cl").write_text("#pragma rimlight radius 0\n" + code)


def check(folder, chain, **options):
    return run(
        "rimlightd", "--check", "--device", DEVICE, "--stages", folder, "--chain", chain, **options
    )


@pytest.mark.parametrize(("code", "cause"), UNDEFINED, ids=["path", "empty", "helper", "variable"])
def test_a_stage_without_a_defined_result_is_refused(start, tmp_path, code, cause):
    write(tmp_path, code)
    ack = start("--stages", tmp_path, "--chain", "mine").client().process(noise((9, 9)))
    assert ack["outcome"] == "rejected" and re.search(cause, ack["reason"])
    done = check(tmp_path, "mine")
    assert done.returncode == 2 and re.search(cause, done.stderr) and not done.stdout


def test_a_stage_that_only_deserves_warnings_runs_quietly(start, tmp_path):
    write(tmp_path, "STAGE { int n = 1.5; n == 2; if (AT(0, 0) > 100) return 7; else return n; }")
    daemon, image = start("--stages", tmp_path, "--chain", "mine"), noise((9, 9), "uint8")
    client = daemon.client().subscribe()
    client.process(image)
    np.testing.assert_array_equal(client.receive().image, np.where(image > 100, 7, 1))
    assert "warning" not in daemon.log


def test_check_compiles_only_the_stages_in_use_and_only_with_a_device(tmp_path):
    write(tmp_path, NO_RETURN)
    write(tmp_path, "STAGE { return 1; }", "good")
    done = check(tmp_path, "good")
    assert done.returncode == 0 and "your own stages compile on" in done.stdout
    assert "returns no value" in check(tmp_path, "debayer | gray | mine").stderr
    done = check(tmp_path, "mine", env={"OCL_ICD_VENDORS": str(tmp_path)})
    assert done.returncode == 0 and "were not compiled: there is no OpenCL device" in done.stdout


def test_check_finds_two_stages_that_clash_when_fused(tmp_path):
    for name in "one", "two":
        write(tmp_path, "float f(float a) { return a; }\nSTAGE { return f(AT(0, 0)); }", name)
    done = check(tmp_path, "one | two")
    assert done.returncode == 2 and re.search(r"two\.cl:2: redefinition", done.stderr)


@pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")
def test_clang_for_nvidias_gpus_refuses_a_missing_return_too(tmp_path):
    write(tmp_path, NO_RETURN)
    source = run("rimlightd", "--explain", "--stages", tmp_path, "--chain", "mine").stdout
    command = [
        "clang",
        "-target",
        "nvptx64-nvidia-nvcl",
        "-x",
        "cl",
        "-cl-std=CL1.2",
        "-fsyntax-only",
        "-",
    ]
    said = subprocess.run(command, input=source, capture_output=True, text=True).stderr
    assert "error: non-void function" in said and "1 error generated" in said


def test_a_users_stage_takes_the_place_of_a_newer_built_in_one(start, tmp_path):
    write(tmp_path, "STAGE { return 5; }", "Mask")
    daemon = start("--stages", tmp_path, "--chain", "mask")
    client = daemon.client().subscribe()
    client.process(np.zeros((2, 2), "uint8"))
    assert (client.receive().image == 5).all()
    assert re.search("Mask in .* is used in place of the built-in stage", daemon.log)
