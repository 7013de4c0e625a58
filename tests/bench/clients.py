"""Measures a producer, the daemon and a subscriber as three processes that share memory."""

import numpy as np
import oracle
import service
from comparison import spots_frame
from device import check_peer
from harness import Daemon
from report import Row
from streaming import PYTHON, ROUNDS, C, stream, traffic
from workloads import MAIN


def copying_rows(daemon, image, count, link=None):
    ways = {"`send`": ("copy", "all"), "`read`": ("stamp", "copy"), "both": ("copy", "copy")}
    for language, program in ("C", C), ("Python", PYTHON):
        for name, (how, mode) in ways.items():
            rate = max(
                stream(daemon, image, count, program, how=how, mode=mode)["per_s"] for _ in range(2)
            )
            row = f"Shared memory, copying in {name}, {language}", f"{rate:,.0f} frames/s"
            if link:
                yield Row(
                    *row,
                    f"the link both ways, {link:,.0f} frames/s",
                    f"{rate / link:.0%}",
                    "70%",
                    rate >= 0.7 * link,
                )
            else:
                yield Row(*row, "", "")


def gpu_rows(bench, daemon, image):
    import npp_peer

    def npp():
        rate, result = max(
            (npp_peer.host_to_host(MAIN.key, image, n) for n in (2, 3)), key=lambda trial: trial[0]
        )
        check_peer(MAIN, result, MAIN.expected(image))
        return rate

    def one_round():
        link = bench.run(MAIN.chain, image, seconds=0.5, queues=2, link=True).facts["link_per_s"]
        return (
            link,
            npp(),
            *(stream(daemon, image, 6000, program)["per_s"] for program in (C, PYTHON)),
        )

    link, theirs, c, python = np.max([one_round() for _ in range(ROUNDS)], 0)
    ours, limit = (
        ("Shared memory, C clients", f"{c:,.0f} frames/s"),
        f"the link both ways, {link:,.0f} frames/s",
    )
    yield Row(*ours, limit, f"{c / link:.0%}", "90%", c >= 0.9 * link)
    yield Row(
        *ours,
        f"NPP in one process, {theirs:,.0f} frames/s",
        f"{c / theirs:.2f}x",
        "ahead",
        c > theirs,
    )
    yield Row(
        "Shared memory, Python clients",
        f"{python:,.0f} frames/s",
        limit,
        f"{python / link:.0%}",
        "5,000 frames/s",
        python >= 5000,
    )
    yield from copying_rows(daemon, image, 6000, link)


def cpu_rows(daemon, image):
    with service.opencv_service() as peer:
        rounds = [
            (stream(daemon, image, 600)["per_s"], service.rate(*peer, image, MAIN.expected(image)))
            for _ in range(ROUNDS)
        ]
    ours, theirs = np.max(rounds, 0)
    yield Row(
        "Shared memory, C clients",
        f"{ours:,.0f} frames/s",
        f"pyzmq and OpenCV, {theirs:,.0f} frames/s",
        f"{ours / theirs:.2f}x",
        "5x",
        ours >= 5 * theirs,
    )
    yield from copying_rows(daemon, image, 600)


def table_row(bench, chain):
    """The rate with a table as the only output. The rows of stages/ check these tables' values."""
    image, on_gpu = spots_frame(), bench.kind == "gpu"

    def one_round(daemon):
        link = (
            on_gpu and bench.run(chain, image, seconds=0.3, queues=2, link=True).facts["link_per_s"]
        )
        count = 6000 if on_gpu else 600
        report = stream(daemon, image, count, table=lambda frame: bench.run(chain, frame).image)
        return report["per_s"], link

    with Daemon("--chain", chain, quiet=True) as daemon:
        ours, link = np.max([one_round(daemon) for _ in range(ROUNDS)], 0)
    name, rate = f"Shared memory, `{chain}`", f"{ours:,.0f} frames/s"
    if not on_gpu:
        return Row(name, rate, "", "")
    limit = f"the link, uploading only, {link:,.0f} frames/s"
    return Row(name, rate, limit, f"{ours / link:.0%}", "90%", ours >= 0.9 * link)


def state_row(bench):
    """The frames are alike but for the stamp, so each result must be 0 outside its corner."""
    image, plain = MAIN.frame(), "median | sobel type=uint16"
    count = 6000 if bench.kind == "gpu" else 400

    def rate(chain, check):
        with Daemon("--chain", chain, quiet=True) as daemon:
            rates = [traffic(daemon, image, count, "any")["per_s"] for _ in range(ROUNDS)]
            last = np.fromfile(daemon.folder / "last", image.dtype).reshape(image.shape)
        check(last[8:], oracle.apply(plain, image)[8:].astype(float))
        return max(rates)

    ours = rate(
        f"background frames=100 | {plain}", lambda last, _: np.testing.assert_equal(last, 0)
    )
    theirs = rate(plain, lambda last, expected: np.testing.assert_allclose(last, expected, 0, 1))
    return Row(
        "Shared memory, `background frames=100 \\| median \\| sobel type=uint16`",
        f"{ours:,.0f} frames/s",
        f"without `background`, {theirs:,.0f} frames/s",
        f"{ours / theirs:.0%}",
        *(("90%", ours >= 0.9 * theirs) if bench.kind == "gpu" else ()),
    )


def rows(bench):
    image, on_gpu = MAIN.frame(), bench.kind == "gpu"
    with Daemon("--chain", MAIN.chain, quiet=True) as daemon:
        yield from gpu_rows(bench, daemon, image) if on_gpu else cpu_rows(daemon, image)
