"""Tables whose number of rows jumps from frame to frame.

From a GPU the daemon first downloads about as many rows as recent frames had, and then any others.
tests/driver/faults.c makes the CPU pose as a GPU, and names the calls that it gets.
"""

import numpy as np
import pytest
import rimlight
from batches import send_until_batched
from faults import with_shim
from harness import DEVICE, TIMEOUT
from table_oracle import spots

LIMIT = 900
SETTINGS = f"""\
[output bright]
chain = spots level=0 limit={LIMIT}

[output brighter]
chain = spots level=100 limit={LIMIT}
"""
COUNTS = [0, 3, 2, 800, 850, 1, 0, 1024, 5, 400, 900, 901, 2]


def scene(count, seed):
    """Separate pixels of random brightness."""
    rng, image = np.random.default_rng(seed), np.zeros((64, 64), "uint8")
    image[::2, ::2].flat[rng.permutation(1024)[:count]] = rng.integers(1, 256, count)
    return image


def check(frame, image, level):
    expected = spots(image, level)
    count = len(expected["x"])
    assert frame.header.get("truncated") == (count if count > LIMIT else None)
    for name, column in expected.items():
        np.testing.assert_array_equal(frame.table[name], column[:LIMIT], name)


@pytest.fixture
def daemon(start, tmp_path):
    (tmp_path / "a.ini").write_text(SETTINGS)
    env = with_shim(RIMLIGHT_FAULT="list")
    if DEVICE != "gpu":
        (tmp_path / "pocl.icd").write_text("libpocl.so.2")
        env |= {"OCL_ICD_VENDORS": str(tmp_path), "RIMLIGHT_POSE": "gpu"}
    return start("--config", tmp_path / "a.ini", device="gpu", env=env)


def test_every_row_arrives_in_batches_and_in_single_frames(daemon, transport):
    images = [scene(count, seed) for seed, count in enumerate(COUNTS * 3)]
    with (
        rimlight.Subscriber(daemon.serve, "default/bright") as bright,
        rimlight.Subscriber(daemon.serve, "default/brighter") as brighter,
        rimlight.Producer(daemon.serve) as producer,
    ):

        def receive(image):
            check(bright.read(TIMEOUT), image, 0)
            check(brighter.read(TIMEOUT), image, 100)

        for _ in send_until_batched(daemon, producer, images):
            for image in images:
                receive(image)
        assert "called clEnqueueReadBufferRect" in daemon.log

        downloads = []
        for image in images[: len(COUNTS)]:
            before = daemon.log.count("called clEnqueueReadBuffer")
            producer.send(image)
            receive(image)
            downloads.append(daemon.log.count("called clEnqueueReadBuffer") - before)
        assert downloads[1:8] == [2, 2, 4, 2, 2, 2, 4], "only a jump needs a second download"
