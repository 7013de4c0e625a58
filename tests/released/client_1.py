"""Uses each call of release 1's Python client, on a daemon whose chain is "crop x=1"."""

import os
import threading

import numpy as np
import rimlight

TIMEOUT = 60
image = np.arange(48, dtype="uint16").reshape(6, 8)

with (
    rimlight.Subscriber(topic="old/main") as results,
    rimlight.Subscriber(topic="old/raw", mode="latest") as raws,
    rimlight.Producer(stream="old") as producer,
):
    producer.send(image, meta={"exposure_us": 500}, frame=7, time_ns=11)
    result = results.read(TIMEOUT)
    assert np.array_equal(result.array, image[:, 1:]) and result.header["origin"] == [0, 1]
    assert (result.frame, result.time_ns, result.meta) == (7, 11, {"exposure_us": 500})
    assert np.array_equal(raws.read(TIMEOUT).array, image)

    os.environ.pop("RIMLIGHT_TRANSPORT", None)  # changes need the local socket
    assert rimlight.set(None, "main", "crop.x=2") == 2 and "crop x=2" in rimlight.config()
    producer.send(image, frame=10)
    result = results.read(TIMEOUT)
    assert np.array_equal(result.array, image[:, 2:])
    assert (result.revision, result.chain, result.lost_before) == (2, "crop x=2", 2)

    reports = []
    calibration = threading.Thread(
        target=lambda: reports.append(rimlight.calibrate(None, "old", "dark", 2, timeout=TIMEOUT))
    )
    calibration.start()
    while calibration.is_alive():
        producer.send(image)
        results.read(TIMEOUT)
    assert "dark.tif" in reports[0]

assert rimlight.status()["frames"]["rejected"] == 0
print(rimlight.__file__)
