import pytest
from browser import site


@pytest.fixture
def daemon(start):
    return start("--chain", "copy")


@pytest.fixture
def web(daemon):
    with site(daemon.serve) as web:
        yield web
