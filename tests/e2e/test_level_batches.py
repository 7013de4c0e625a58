"""Small frames share a launch, in which each frame has its own level and its own histogram."""

import numpy as np
import rimlight
from harness import TIMEOUT


def test_a_batch_gives_each_frame_its_own_level_and_histogram(start):
    daemon = start("--chain", "mask above=90% | histogram bins=10")
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 50 + 1500 * number, (64, 96), "uint16") for number in range(40)]
    with rimlight.Subscriber(daemon.serve) as results, rimlight.Producer(daemon.serve) as producer:
        for image in images:  # they pile up while the chain is compiled
            producer.send(image)
        for image in images:
            frame, level = results.read(TIMEOUT), np.percentile(image, 90, method="lower")
            counts, edges = np.histogram(np.where(image > level, 0, image), 10)
            assert frame.header["level"] == level
            np.testing.assert_array_equal(frame.table["count"], counts)
            np.testing.assert_array_equal(frame.table["high"], edges[1:])
        assert daemon.settle(len(images))["engine"]["jobs_done"] < len(images) / 2
