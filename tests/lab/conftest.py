from contextlib import ExitStack

import pytest
from loopback import confine_epics


def pytest_pycollect_makemodule(module_path):
    """Runs before a test module, and so any EPICS library, is imported."""
    if module_path.name.startswith("test_epics_"):
        try:
            confine_epics()
        except SystemExit as refusal:
            raise pytest.UsageError(refusal) from None


@pytest.fixture
def bridge():
    """Starts rimlight-epics, as in bridge(daemon, "--writable"). Each must end cleanly."""
    from epics_lab import Bridge

    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(Bridge(*arguments))


@pytest.fixture
def pva():
    from epics_lab import PvaClient

    with PvaClient() as client:
        yield client


@pytest.fixture
def served(start, bridge, pva):
    """Starts a daemon with a chain, and a bridge for cam1/main. Returns the daemon."""

    def serve(chain, *arguments, **options):
        daemon = start("--chain", chain, **options)
        bridge(daemon, "cam1/main", *arguments)
        pva.wait_for_subscription("cam1:main")
        return daemon

    return serve
