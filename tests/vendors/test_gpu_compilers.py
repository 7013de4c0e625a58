"""Every schedule that a GPU can get compiles for AMD's and Intel's GPUs. Nothing is run."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

CHAINS = [
    ("gray | median | sobel", "uint8", (3,)),
    ("bin | despeckle threshold=20 | unsharp | threshold level=9 | pack", "uint16", ()),
    ("gaussian sigma=1.5 | canny", "float32", ()),
]
OTHER_STAGES = [
    "average frames=4 | stats above=5sigma",
    "smooth frames=4 | histogram",
    "background frames=4 | spots level=otsu",
    "tophat size=15 | profile",
    "rotate degrees=90 | windows list=0,0,4,4",
    "rotate degrees=10 | beam",
    "edge_points",
    "caliper from=1,1 to=6,6",
]
AMD_LIBRARIES = next(Path("/usr/lib").glob("*/amdgcn/bitcode"), None)


def amd(processor):
    target = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={processor}"]
    libraries = f"--rocm-device-lib-path={AMD_LIBRARIES}"
    return ["clang-15", *target, libraries, "-cl-std=CL1.2", "-O3", "-c", "kernel.cl"]


def intel(processor):
    options = ["-options", "-cl-std=CL1.2"]
    return ["ocloc", "compile", "-device", processor, *options, "-file", "kernel.cl"]


COMPILERS = {"gfx90a": amd, "gfx1030": amd, "tgllp": intel}


@pytest.mark.parametrize("processor", COMPILERS)
@pytest.mark.parametrize("schedule", ["direct", "tiled", "local"])
@pytest.mark.parametrize(("chain", "dtype", "channels"), CHAINS, ids=["edges", "mask", "canny"])
def test_schedule_compiles(bench, tmp_path, processor, schedule, chain, dtype, channels):
    passes = bench.gpu_sources(chain, np.zeros((8, 8, *channels), dtype), schedule)
    assert schedule in {name for name, _ in passes}
    compile_all(passes, processor, tmp_path)


@pytest.mark.parametrize("processor", COMPILERS)
@pytest.mark.parametrize("chain", OTHER_STAGES)
def test_stage_compiles(bench, tmp_path, processor, chain):
    compile_all(bench.gpu_sources(chain, np.zeros((8, 8), "uint16"), "tiled"), processor, tmp_path)


def compile_all(passes, processor, tmp_path):
    assert passes
    for source in {source for _, source in passes}:
        (tmp_path / "kernel.cl").write_text(source)
        command = COMPILERS[processor](processor)
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
