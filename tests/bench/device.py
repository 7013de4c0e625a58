"""Measures on the device: each chain beside its peer, and the engine beside the link."""

import importlib

import numpy as np
from report import Row
from workloads import MAIN, WIDTH

SECONDS = 0.3
ROUNDS = 3  # rimlight and the peer take turns, and the best round of each counts
NEAR_FLOOR = 1.2


def check_ours(workload, result, expected):
    allowed = workload.dtype == "uint16" and workload.key in ("gaussian", "sobel")
    np.testing.assert_allclose(result, expected.astype(float), 0, allowed, err_msg=workload.name)


def check_peer(workload, result, expected):
    """Peers round differently, which Sobel magnifies. NPP's Canny and debayer use other rules."""
    result, expected = (frame[16:-16, 16:-16].astype(float) for frame in (result, expected))
    if workload.key in ("canny", "debayer"):
        assert np.corrcoef(result.ravel(), expected.ravel())[0, 1] > 0.5, workload.name
    else:
        allowed = 8 if "_sobel" in workload.key else 2 + expected.max() / 5000
        np.testing.assert_allclose(result, expected, 0, allowed, err_msg=workload.name)


def our_ns(bench, chain, image, header=None):
    run = bench.run(chain, image, header, seconds=SECONDS)
    return run.facts["times_ns"][0], run


def floor_ns(bench, image, result):
    """The time of a plain copy of as many bytes as the chain reads and writes."""
    rows = round((image.nbytes + result.nbytes) / (4 * WIDTH))
    return our_ns(bench, "copy", np.resize(image.ravel().view(np.uint16), (rows, WIDTH)))[0]


def chain_row(bench, workload, photo, tune):
    on_gpu = bench.kind == "gpu"
    peer = importlib.import_module("npp_peer" if on_gpu else "opencv_peer")
    image = workload.frame(photo)
    expected = workload.expected(image)
    if tune:
        bench.run(workload.chain, image, workload.header, schedule="search")
    times = []
    for _ in range(ROUNDS):
        ours, run = our_ns(bench, workload.chain, image, workload.header)
        theirs, result = peer.measure(workload.key, image, SECONDS / 3)
        times.append([ours, theirs, floor_ns(bench, image, expected)])
    check_ours(workload, run.image, expected)
    check_peer(workload, result, expected)
    ours, theirs, floor = np.min(times, 0) / 1000
    target = workload.gpu if on_gpu else workload.cpu
    return Row(
        workload.name,
        f"{ours:,.1f} us",
        f"{'NPP' if on_gpu else 'OpenCV'} {theirs:,.1f} us",
        f"{theirs / ours:.2f}x; {ours / floor:.1f}x the floor",
        f"{target}x" if target > 1 else f"1x, or {NEAR_FLOOR}x the floor",
        theirs / ours >= target or (target == 1 and ours <= NEAR_FLOOR * floor),
    )


def overlap(timelines):
    """The fraction of the upload time during which another frame was downloading."""
    spans = np.array(timelines)
    ends = np.minimum(spans[:, None, 1], spans[None, :, 5])
    starts = np.maximum(spans[:, None, 0], spans[None, :, 4])
    return np.maximum(ends - starts, 0).sum() / (spans[:, 1] - spans[:, 0]).sum()


def engine_rows(bench):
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
