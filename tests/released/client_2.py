"""Uses the calls that release 2 added to the Python package, on a daemon whose chain is "copy"."""

import numpy as np
import rimlight

TIMEOUT = 60
image = np.arange(48, dtype="uint16").reshape(6, 8)

assert rimlight.add(None, "sums", "average frames=2 mode=sum | stats", streams=["cam"]) == 1
assert "stats" in [stage["name"] for stage in rimlight.stages()]
with (
    rimlight.Subscriber(topic="cam/sums", mode="skip", spin=False) as results,
    rimlight.Producer(stream="cam", spin=False) as producer,
    rimlight.Recorder(["cam/sums"], "scan.h5", append=True, compress="deflate") as recorder,
):
    producer.send(image * 5)
    producer.flush(TIMEOUT)
    rimlight.reset(None, "sums", "cam")
    recorder.begin(1, point={"motor": 1.5})
    producer.send(image)
    producer.send(image)
    point, result = recorder.wait(TIMEOUT), results.read(TIMEOUT)
    assert result.values["max"] == result.table["max"][0] == 94
    assert (result.header["frames"], result.header["first_frame"]) == (2, 1)
    assert (point.complete, point.results, point.lost) == (True, {"cam/sums": 1}, {"cam/sums": 0})
    producer.flush(TIMEOUT)
    assert producer.counts["processed"] == 3

assert rimlight.history(None, "sums")["revisions"][0]["cause"] == "add"
rimlight.remove(None, "sums")
assert rimlight.reload().startswith("reloaded")
