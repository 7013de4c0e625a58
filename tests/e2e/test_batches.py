"""Small frames that wait share a launch, and give what each would give alone."""

import numpy as np
import pytest
import rimlight
from harness import TIMEOUT, noise

COUNT = 48


@pytest.mark.parametrize(
    ("chain", "shape", "dtype"),
    [
        ("gray | median | sobel", (32, 64), "uint8"),
        ("gray | median | sobel", (9, 13, 3), "uint16"),
        ("gaussian sigma=2.5 size=15 | bin | threshold level=128 | pack", (41, 70), "uint8"),
        ("gaussian sigma=1 | canny high=80%", (45, 67), "uint16"),
    ],
)
def test_a_batch_equals_its_frames_alone(start, transport, chain, shape, dtype):
    daemon = start("--chain", chain)
    images = [noise(shape, dtype, seed) >> seed % 3 for seed in range(COUNT)]
    images[20] = images[20][1:]
    with (
        rimlight.Subscriber(daemon.serve) as results,
        rimlight.Subscriber(daemon.serve, "default/raw") as raws,
        rimlight.Producer(daemon.serve) as producer,
    ):
        for number, image in enumerate(images):  # they pile up while the chain is compiled
            producer.send(image, meta=number)
        together = [results.read(TIMEOUT) for _ in images]
        assert daemon.settle(COUNT)["engine"]["jobs_done"] < COUNT / 2
        for number, (image, batched) in enumerate(zip(images, together, strict=True)):
            assert np.array_equal(raws.read(TIMEOUT).array, image)
            assert (batched.meta, batched.seq, batched.lost_before) == (number, number, 0)
            producer.send(image)
            alone = results.read(TIMEOUT)
            assert np.array_equal(batched.array, alone.array)
            assert batched.header.get("thresholds") == alone.header.get("thresholds")
