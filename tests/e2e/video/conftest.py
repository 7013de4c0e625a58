from contextlib import ExitStack

import pytest
from harness import BIN, Daemon, noise
from videos import PLUGINS, encode, gstreamer_with, streaming


@pytest.fixture(scope="module", autouse=True)
def gstreamer(tmp_path_factory):
    if not (BIN / "rimlight-video").exists():
        pytest.skip("it was not built")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in gstreamer_with(tmp_path_factory.mktemp("gst"), PLUGINS.split()).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="module")
def daemon():
    """All tests share it, and each has streams of its own."""
    with Daemon("--chain", "copy") as daemon:
        yield daemon


@pytest.fixture
def video(daemon):
    with ExitStack() as stack:
        yield lambda *words, **keys: stack.enter_context(streaming(daemon.serve, *words, **keys))


@pytest.fixture(scope="module")
def images():
    return noise((100, 24, 32, 3), "uint8")


@pytest.fixture(scope="module")
def movie(tmp_path_factory, images):
    path = tmp_path_factory.mktemp("movie") / "movie.mkv"
    return encode(path, images, "video/x-raw,format=BGR", sound="vorbisenc")
