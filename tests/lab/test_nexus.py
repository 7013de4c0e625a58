"""Independent programs read HDF5 recordings."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import hdf5plugin
import nexusformat
import numpy as np
import pytest
import scans
import silx.io
from harness import DEVICE, TIMEOUT, finish, run
from nexusformat.nexus import nxload
from scans import h5py, image_of
from silx.io import nxdata

IMAGES = [image_of(number) for number in range(4)]
VALIDATE = """
import json, sys
from punx.validate import Data_File_Validator
validator = Data_File_Validator("v2018.5")
validator.validate(sys.argv[1])
errors = [found for found in validator.validations if found.status.key == "ERROR"]
print(json.dumps([(error.h5_address, error.test_name) for error in errors]))
"""


@pytest.fixture(params=["none", "bslz4", "deflate"])
def path(request, start, tmp_path):
    daemon, path = scans.start_daemon(start, tmp_path), tmp_path / "scan.h5"
    for point in 0, 1:
        flags = "--append", "--count", 2, "--compress", request.param, "--point", f'{{"m":{point}}}'
        with scans.recording(daemon, path, "cam/raw", "cam/stats", "cam/spots", *flags) as recorder:
            scans.send(daemon, [2 * point, 2 * point + 1], meta={"Exposure (µs)": 5})
            finish(recorder)
    return path


def test_silx_and_nexusformat_find_the_default_plot_and_the_tables(path):
    with silx.io.open(str(path)) as file:
        np.testing.assert_array_equal(nxdata.get_default(file).signal, IMAGES)
        for name in "cam.raw", "cam.stats", "cam.spots", "data":
            assert nxdata.NXdata(file["entry"][name]).issues == []
    root = nxload(path)
    np.testing.assert_array_equal(root.plottable_data.nxsignal.nxdata, IMAGES)
    assert root["entry/cam.stats/sum"].nxdata.tolist() == [image.sum() for image in IMAGES]
    assert root["entry/cam.stats/x"].nxunits == "um"


def test_punx_objects_only_to_the_dot_in_a_groups_name_which_nexus_now_allows(path):
    """punx comes with the NeXus definitions of 2018, and cannot read the current ones."""
    command, env = [sys.executable, "-c", VALIDATE, path], {"HOME": str(path.parent)}
    output = subprocess.check_output(command, env=os.environ | env, timeout=TIMEOUT)
    names = ["cam.raw", "cam.spots", "cam.stats"]
    errors = sorted(json.loads(output.splitlines()[-1]))
    assert errors == [[f"/entry/{name}", "validItemName"] for name in names]
    schema = (Path(nexusformat.__file__).with_name("definitions") / "nxdl.xsd").read_text()
    pattern = re.search('name="validItemName".*?pattern value="(.*?)"', schema, re.DOTALL)[1]
    assert all(re.fullmatch(pattern, name) for name in names)


def test_the_plugins_of_hdf5plugin_cure_a_missing_filter(tmp_path):
    with h5py.File(path := tmp_path / "zstd.h5", "w") as file:
        file.create_dataset("stack", data=IMAGES, **hdf5plugin.Zstd())
    words = "run", "--chain", "copy", "--device", DEVICE, path, tmp_path / "out.npy"
    assert "pip install hdf5plugin" in run("rimlight", *words).stderr
    done = run("rimlight", *words, env={"HDF5_PLUGIN_PATH": hdf5plugin.PLUGIN_PATH})
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), IMAGES)
