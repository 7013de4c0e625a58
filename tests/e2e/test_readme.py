"""The README's commands, as they are written there."""

import csv
import re
import shlex

import numpy as np
from harness import DEVICE, TESTS, run, running
from PIL import Image

README = (TESTS.parent / "README.md").read_text()


def arguments(start):
    """Those of each line that begins with this command."""
    lines = re.findall(rf"^{start}\b[^&#\n]*", README, re.MULTILINE)
    return [shlex.split(line)[1:] for line in lines]


def test_the_beam_is_measured(start):
    daemon = start(*arguments("rimlightd")[0])
    with running("rimlight", *arguments("rimlight send")[0], env=daemon.at):
        done = run("rimlight", *arguments("rimlight recv")[0], env=daemon.at)
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert done.returncode == 0 and [row["found"] for row in rows] == ["1"] * 5
    assert len({row["x"] for row in rows}) == 5


def test_files_are_processed(tmp_path):
    image = np.zeros((40, 60, 3), "uint8")
    image[10:21, 30:41] = 200
    Image.fromarray(image).save(tmp_path / "rimlight-demo.png")
    for each in arguments("rimlight run"):
        assert run("rimlight", *each, "--device", DEVICE, cwd=tmp_path).returncode == 0
    (spot,) = csv.DictReader((tmp_path / "spots.csv").read_text().splitlines())
    assert [float(spot[name]) for name in ("x", "y", "area")] == [35, 15, 121]
    assert np.array(Image.open(tmp_path / "edges.png")).any()
