import ctypes
import shutil
from contextlib import ExitStack

import pytest
from client_calls import c_client, python_client
from harness import FRAMES, Daemon
from kernel_bench import KernelBench
from page import browser, page  # noqa: F401, because they are fixtures


def pytest_addoption(parser):
    parser.addoption("--sample", action="store_true", help="run two cases of each test")


def pytest_collection_modifyitems(config, items):
    """With --sample, keeps the first and the last case of each test that is not marked slow."""
    if not config.getoption("sample"):
        return
    cases = {}
    for item in items:
        if not item.get_closest_marker("slow"):
            cases.setdefault(item.nodeid.partition("[")[0], []).append(item)
    kept = {item for each in cases.values() for item in (each[0], each[-1])}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


@pytest.fixture(autouse=True)
def default_floating_point():
    """Loading Debian's bitshuffle makes the whole thread round subnormal numbers to zero."""
    ctypes.CDLL("libm.so.6").fesetenv(ctypes.c_void_p(-1))  # FE_DFL_ENV


@pytest.fixture
def start():
    """Starts daemons, as in start("--chain", "copy"), which must all end cleanly."""
    with ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(Daemon(*flags, **options))


@pytest.fixture
def daemon(start):
    """A daemon with the default chain."""
    return start()


@pytest.fixture
def frames_folder():
    if not FRAMES:
        pytest.skip("RIMLIGHT_FRAMES names no folder of camera files")
    return FRAMES


@pytest.fixture(scope="module")
def bench():
    with KernelBench() as bench:
        yield bench


@pytest.fixture
def checked_bench(tmp_path, request):
    """Runs kernels in oclgrind, which must find no fault in them. A parameter adds flags."""
    if not shutil.which("oclgrind"):
        pytest.skip("oclgrind is not installed")
    checker = ["oclgrind", "--data-races", "--uniform-writes", "--check-api"]
    env = {
        "CACHE_DIRECTORY": str(tmp_path),
        "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
    }
    with KernelBench([*checker, *getattr(request, "param", [])], "auto", env=env) as bench:
        assert "Oclgrind" in bench.name
        yield bench
        assert bench.log == ""


@pytest.fixture(params=["local", "zeromq"])
def transport(request, monkeypatch):
    """Runs the test once with shared memory and once without."""
    monkeypatch.setenv("RIMLIGHT_TRANSPORT", request.param)
    return request.param


@pytest.fixture(params=[c_client, python_client], ids=["c", "python"])
def connect(request):
    """Runs the test with each client library. connect(at) returns a function that makes calls."""
    with ExitStack() as stack:
        yield lambda at: stack.enter_context(request.param(at))
