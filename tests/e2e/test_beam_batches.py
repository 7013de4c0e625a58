"""Small frames share a launch, in which each frame's beam takes its own number of repetitions."""

import numpy as np
import pytest
import rimlight
from harness import TIMEOUT


def test_a_batch_gives_each_frame_its_own_beam(start):
    daemon = start("--chain", "beam")
    rows, columns = np.ogrid[:64, :96]
    beams = [(30 + number, 2 + number % 4, number % 5 != 0) for number in range(40)]
    with rimlight.Subscriber(daemon.serve) as results, rimlight.Producer(daemon.serve) as producer:
        for x, sigma, is_on in beams:  # they pile up while the chain is compiled
            light = 5e4 * np.exp(-((columns - x) ** 2 + (rows - 32) ** 2) / (2 * sigma**2))
            producer.send((x + is_on * light).round().astype("uint16"))
        for x, sigma, is_on in beams:
            row = results.read(TIMEOUT).values
            assert (row["found"], row["background"]) == (is_on, x)
            expected = [x, 4 * sigma] if is_on else [np.nan, np.nan]
            assert [row["x"], row["d_major"]] == pytest.approx(expected, abs=0.01, nan_ok=True)
        assert daemon.settle(len(beams))["engine"]["jobs_done"] < len(beams) / 2
