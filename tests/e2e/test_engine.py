"""librimlight-engine, in programs that use it without a daemon."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from collections import Counter

import pytest
from faults import SHIM
from harness import BIN, DEVICE, SANITIZER_REPORT, TESTS, TIMEOUT, environment, run

LIBRARY = BIN.parent / "lib" / "librimlight-engine.so.0"
PRELUDE = f"""
import os, signal, sys, threading
import numpy as np, rimlight
image = np.random.default_rng(0).integers(0, 255, (20, 24), "u1")
def opened(text="median | sobel norm=l1"):
    return rimlight.Chain(text, {DEVICE!r})
"""


def python(*arguments, preload=(), timeout=TIMEOUT, **variables):
    """Runs Python with this build's library, and the sanitizer's runtime if the build has one."""
    needed = subprocess.check_output(["ldd", LIBRARY], text=True)
    # The sanitizer also intercepts the C++ library, which the OpenCL driver loads later.
    runtime = [*re.findall(r"=> (\S+/lib[at]san\S+)", needed), "libstdc++.so.6"]
    settings = {
        "LD_PRELOAD": " ".join([*runtime, *map(str, preload)]),
        "ASAN_OPTIONS": "detect_leaks=0",
        "PYTHONPATH": f"{TESTS.parent / 'client' / 'python'}:{os.environ.get('PYTHONPATH', '')}",
        "RIMLIGHT_ENGINE": str(LIBRARY),
    }
    done = subprocess.run(
        [sys.executable, *arguments],
        env=environment(**settings | variables),
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert not done.returncode and not SANITIZER_REPORT.search(done.stderr), (
        done.stdout + done.stderr
    )
    return done


def script(text, **options):
    return python("-c", PRELUDE + textwrap.dedent(text), **options)


def test_chain_and_run():
    python("-m", "pytest", "-q", "--capture=sys", TESTS / "engine", timeout=5 * TIMEOUT)


def test_the_python_client_passes_its_tests_with_the_librarys_help():
    script("from rimlight import _native; assert _native.calls()")
    files = [TESTS / "e2e" / f"test_{name}.py" for name in ("python", "both_clients", "slots")]
    chosen = "-k", "not zeromq and not [c and not -c]"
    python(
        "-m",
        "pytest",
        "-q",
        "--capture=sys",
        *files,
        *chosen,
        timeout=5 * TIMEOUT,
        RIMLIGHT_COPY_THREADS="3",
    )


def test_the_example_works():
    done = run("filter")
    expected = [f"frame {n}: the first edge is at x={20 * n + 19}" for n in range(10)]
    assert (done.returncode, done.stdout.splitlines()) == (0, expected), done.stderr


def test_a_forked_child_is_refused_and_keeps_its_results_while_the_parent_goes_on():
    script("""
        chain, large = opened(), np.tile(image, (60, 60))
        result = chain(large)
        expected = result.copy()
        with chain._lock:  # as when another thread is inside a call
            child = os.fork()
        if not child:
            for attempt in lambda: chain(large), opened, chain.reset:
                try:
                    attempt()
                    sys.exit("it was not refused")
                except rimlight.Error as error:
                    assert "forked" in str(error) and "spawn" in str(error)
            sys.exit(0 if np.array_equal(result, expected) else "the result changed")
        del result
        for _ in range(3):
            assert not chain(0 * large).any()
        assert os.waitpid(child, 0)[1] == 0
        assert np.array_equal(chain(large), expected)
    """)


def test_the_programs_signal_handlers_survive_compiling(tmp_path):
    script(
        """
        seen = []
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        signal.signal(signal.SIGUSR1, lambda *_: seen.append(1))
        chain = opened()
        chain(image)
        signal.raise_signal(signal.SIGUSR1)
        assert seen
        for _ in range(20):
            try:
                threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
                while True:
                    list(chain.map([image] * 8))
            except KeyboardInterrupt:
                assert not chain(0 * image).any()
        """,
        CACHE_DIRECTORY=str(tmp_path),
        POCL_CACHE_DIR=str(tmp_path),
    )


def refusal(**variables):
    attempt = "try: opened()\nexcept rimlight.Error as error: print(error)"
    return script(attempt, **variables).stdout


def test_without_a_driver_it_says_what_to_install(tmp_path):
    assert "no driver is installed" in refusal(OCL_ICD_VENDORS=str(tmp_path))


def test_without_the_library_it_says_what_to_install(tmp_path):
    assert "install the distribution rimlight-engine" in refusal(RIMLIGHT_ENGINE=f"{tmp_path}/x")


@pytest.mark.parametrize(
    ("variable", "folder"), [("PATH", BIN), ("LD_LIBRARY_PATH", LIBRARY.parent)]
)
def test_it_finds_the_library_beside_the_daemon_or_through_the_loader(variable, folder):
    found = {"RIMLIGHT_ENGINE": "", variable: f"{folder}:{os.environ.get(variable, '/none')}"}
    script(f"opened(); assert {str(LIBRARY)!r} in open('/proc/self/maps').read()", **found)


@pytest.mark.skipif(not shutil.which("cmake"), reason="it needs the build folder")
def test_the_installed_library_exports_only_its_api_and_serves_pkg_config(tmp_path):
    def output(*command, **variables):
        return subprocess.check_output(command, env=os.environ | variables, text=True)

    output("cmake", "--install", BIN.parent / "client", "--prefix", tmp_path)
    (library,) = tmp_path.rglob("librimlight-engine.so")
    exported = output("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
    header = (tmp_path / "include/rimlight-engine.h").read_text()
    declared = re.findall(r"RIM_API [^(]*?(rim_\w+)\(", header)
    exported = [name for name in exported if not name.startswith("rim_python")]
    assert sorted(exported) == sorted([*declared, "rim_result_column", "rim_result_value"])
    needed = output("ldd", library)
    assert "zmq" not in needed and "libuv" not in needed
    assert "OpenCL" not in output("ldd", library.with_name("librimlight.so"))

    folder = f"{library.parent}/pkgconfig"
    flags = output("pkg-config", "--cflags", "--libs", "rimlight-engine", PKG_CONFIG_PATH=folder)
    source = TESTS.parent / "client/examples/filter.c"
    output("g++", "-Wall", "-Werror", "-x", "c++", source, "-o", tmp_path / "a", *flags.split())


def test_whichever_opencl_call_fails_it_is_an_exception_and_later_frames_are_right():
    done = script(
        """
        text, images = "median | canny high=70%", [image >> n for n in range(5)]
        expected = list(opened(text).map(images))

        def check(chain):
            for result, right in zip(chain.map(images), expected, strict=True):
                assert np.array_equal(result, right)

        for name in ("CreateCommandQueue CreateBuffer CreateKernel SetKernelArg Flush WaitForEvents"
                     " EnqueueNDRangeKernel EnqueueReadBuffer").split():
            for count in 1, 2, 3, 5, 13, 40:
                chain = None
                os.environ["RIMLIGHT_FAULT"] = f"cl{name} {count} fail"
                try:
                    check(chain := opened(text))
                except rimlight.Error as error:
                    assert "OpenCL" in str(error) and not isinstance(error, ValueError), error
                    print(name)
                os.environ["RIMLIGHT_FAULT"] = ""
                check(chain or opened(text))
                check(opened(text))  # which starts every count again
        """,
        preload=[SHIM, "libOpenCL.so.1"],
    )
    raised = Counter(done.stdout.split())
    assert len(raised) == 8 and raised.total() == done.stderr.count("struck")
