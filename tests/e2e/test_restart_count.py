"""The status counts how often a stream's producer has restarted."""

import pytest
import rimlight
from harness import noise


@pytest.mark.parametrize("keys", [{}, {"frame": 7}], ids=["from-0", "from-7"])
def test_the_first_producer_of_a_stream_is_not_a_restart(start, keys):
    daemon = start("--chain", "copy")
    for restarts in 0, 1:
        with rimlight.Producer(daemon.serve, "a") as producer:
            producer.send(noise((8, 8)), **keys)
        assert daemon.settle(restarts + 1)["streams"][0]["restarts"] == restarts
