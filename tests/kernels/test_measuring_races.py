"""Oclgrind checks the measuring stages' code for GPUs, with several work-groups."""

import shutil

import numpy as np
import pytest
from cases import seeded
from kernel_bench import KernelBench
from measuring import gaussian_spot


@pytest.mark.skipif(not shutil.which("oclgrind"), reason="oclgrind is not installed")
@pytest.mark.parametrize(
    ("chain", "xs"), [("beam", [70.3]), ("caliper from=40,35 to=100,35 width=5", [65.2, 75.4])]
)
def test_there_is_no_race_or_stray_access(chain, xs, tmp_path):
    checker = ["oclgrind", "--data-races", "--uniform-writes", "--check-api", "--compute-units", "2"]
    env = {
        "CACHE_DIRECTORY": str(tmp_path),
        "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
    }
    light = gaussian_spot((67, 131), 70.3, 35, 5) + seeded().normal(100, 2, (67, 131))
    with KernelBench(checker, "auto", env=env) as bench:
        assert "Oclgrind" in bench.name
        table = bench.run(chain, light.astype("uint16"), schedule="tiled").table
        np.testing.assert_allclose(table["x"], xs, 0, 0.2)
        assert bench.log == ""
