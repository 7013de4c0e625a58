"""The daemon on whichever OpenCL runtime tests/runtimes has selected."""

import numpy as np
import oracle
from harness import noise


def test_two_streams_get_exact_results(start):
    chain = "median | sobel norm=l1"
    daemon = start("--chain", chain)
    clients = {name: daemon.client().subscribe(name) for name in ("small", "large")}
    for seed in range(3):
        for (name, client), shape in zip(clients.items(), [(7, 9), (700, 900)], strict=True):
            image = noise(shape, seed=seed) >> 3
            assert client.process(image, stream=name)["outcome"] == "processed"
            np.testing.assert_array_equal(client.receive().image, oracle.apply(chain, image))


def test_canny_is_exact_on_a_large_frame(bench):
    """Its kernels have the longest loops, and Mesa's llvmpipe ends a loop after 65,535 turns."""
    image = noise((1200, 1600), "uint8")
    run = bench.run("canny", image)
    low, high = run.header["thresholds"]
    np.testing.assert_allclose(
        high, np.percentile(np.abs(oracle.gradients(image, "replicate")).sum(0), 98), rtol=0.02
    )
    np.testing.assert_array_equal(run.image, oracle.canny(image, high, low, "l1"))


def test_a_stage_without_a_return_is_refused(start, tmp_path):
    code = "#pragma rimlight radius 0\nSTAGE {\n  if (AT(0, 0) > 100) return 7;\n}\n"
    (tmp_path / "mine.cl").write_text(code)
    ack = start("--stages", tmp_path, "--chain", "mine").client().process(noise((9, 9)))
    assert "mine.cl:4: a path through this function returns no value" in ack["reason"]
