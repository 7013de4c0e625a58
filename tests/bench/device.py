"""Measures each chain on the device, beside its peer."""

import importlib

import numpy as np
from report import Row
from workloads import WIDTH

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
