"""Records scans with `rimlight recv`, and reads their files with h5py."""

import json
from contextlib import contextmanager

import numpy as np
import pytest
import rimlight
from harness import TIMEOUT, noise, running

h5py = pytest.importorskip("h5py")

SETTINGS = """
[output main]
chain = copy
[output stats]
chain = stats pixel=2um
[output spots]
chain = spots level=60000
[output mean]
chain = average frames=4
"""


def start_daemon(start, folder, *flags, **options):
    (folder / "settings.ini").write_text(SETTINGS)
    return start("--config", folder / "settings.ini", "--state", folder, *flags, **options)


def image_of(number, shape=(6, 8)):
    return noise(shape, seed=number)


def send(daemon, numbers, stream="cam", shape=(6, 8), **keys):
    with rimlight.Producer(daemon.serve, stream) as producer:
        for number in numbers:
            producer.send(image_of(number, shape), frame=number, **keys)
        producer.flush(TIMEOUT)


@contextmanager
def recording(daemon, path, *words, **options):
    """Yields the command once its point has begun."""
    with running("rimlight", "recv", "-o", path, *words, env=daemon.at, **options) as process:
        while "subscribed to" not in (line := process.stderr.readline()):
            assert line, "it ended before it had subscribed"
        yield process


def read(path, topic, **options):
    """All datasets of a topic, by name. Those that hold lines of JSON are parsed."""
    with h5py.File(path, "r", **options) as file:
        group = file["entry"][topic.replace("/", ".")]
        frames = group["frame"][()]
        found = {name: dataset[()] for name, dataset in group.items()} | {"frame": frames}
    for name in "headers", "revisions":
        found[name] = [json.loads(line) for line in found[name].tobytes().splitlines()]
    return found


def points(path, topic):
    """Each point's JSON, with the topic's numbers of results and losses."""
    with h5py.File(path, "r") as file:
        group, name = file["entry/points"], topic.replace("/", ".")
        columns = group["point"], group[f"{name}.results"], group[f"{name}.lost"]
        return [(json.loads(text), *counts) for text, *counts in zip(*columns, strict=True)]


def assert_images(found, shape=(6, 8)):
    """Checks that each image is the one that was sent with its number."""
    assert len(found["data"]) >= len(found["frame"])
    for number, image in zip(found["frame"], found["data"], strict=False):
        np.testing.assert_array_equal(image, image_of(number, shape))
