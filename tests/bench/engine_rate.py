"""Measures the engine, from host memory to host memory, beside the link."""

import numpy as np
from device import ROUNDS
from report import Row
from workloads import MAIN


def overlap(timelines):
    """The fraction of the upload time during which another frame was downloading."""
    spans = np.array(timelines)
    ends = np.minimum(spans[:, None, 1], spans[None, :, 5])
    starts = np.maximum(spans[:, None, 0], spans[None, :, 4])
    return np.maximum(ends - starts, 0).sum() / (spans[:, 1] - spans[:, 0]).sum()


def rows(bench):
    image = MAIN.frame()

    def throughput(**request):
        run = bench.run(MAIN.chain, image, seconds=0.5, **request)
        np.testing.assert_array_equal(run.image, MAIN.expected(image))
        return run.facts

    rounds = [
        (throughput(queues=2, link=True), throughput(queues=1), throughput(queues=3))
        for _ in range(ROUNDS)
    ]
    link = max(two["link_per_s"] for two, *_ in rounds)
    two, one, three = (
        max(facts["frames_per_s"] for facts in column) for column in zip(*rounds, strict=True)
    )
    limit = f"the link both ways, {link:,.0f} frames/s ({link * image.nbytes / 1e9:.1f} GB/s each)"
    ours = f"{two:,.0f} frames/s"
    yield Row(
        "Host to host, two queues", ours, limit, f"{two / link:.0%}", "90%", two >= 0.9 * link
    )
    yield Row(
        "Host to host, two queues",
        ours,
        f"one queue, {one:,.0f} frames/s",
        f"{two / one:.2f}x",
        "1.7x",
        two >= 1.7 * one,
    )
    yield Row(
        "Host to host, three queues", f"{three:,.0f} frames/s", "the link", f"{three / link:.0%}"
    )
    shares = [
        overlap(throughput(queues=queues, profiles=True)["timelines_ns"]) for queues in (2, 1)
    ]
    yield Row(
        "Upload time that a download overlaps",
        f"{shares[0]:.0%}",
        f"one queue, {shares[1]:.0%}",
        "from profiling events",
    )
