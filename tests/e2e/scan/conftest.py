import pytest


@pytest.fixture
def daemon(start, tmp_path):
    from scans import start_daemon  # without h5py, this import skips the test

    return start_daemon(start, tmp_path)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scan.h5"
