"""Measures the live view: what a browser gets, and what a viewer costs an `all` subscriber."""

import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from browser import chromium, site
from harness import Daemon, running, wait_until
from report import Row
from streaming import ROUNDS, stream
from workloads import MAIN

SECONDS, FRAMES = 6, 20_000

# A picture counts once the browser has drawn it, and its age is the frame's age at that moment.
WATCH = """
const [seconds, done] = arguments, ages = [];
let newest = null, running = true;
const note = ({detail}) => { newest = [detail, performance.now()]; };
document.addEventListener("picture", note);
const count = () => {
  if (newest) {
    const [picture, came] = newest;
    setTimeout(() => ages.push((picture.result ?? picture.raw).age_ms + performance.now() - came));
  }
  newest = null;
  if (running) requestAnimationFrame(count);
};
count();
setTimeout(() => {
  running = false;
  document.removeEventListener("picture", note);
  done(ages);
}, 1000 * seconds);
"""


def verdict(measure, ages):
    rate, age = len(ages) / SECONDS, np.percentile(ages, 95)
    figures = f"{rate:.0f} pictures/s, 95% under {age:.0f} ms old"
    cores = f"on {len(os.sched_getaffinity(0))} cores"
    return Row(measure, figures, "", cores, "25 a second, 150 ms", rate >= 25 and age < 150)


def look(web, until):
    """Requests pictures of 520 pixels as the page does, and returns their ages."""
    ages, seen = [], 0
    while not until():
        if picture := web.picture(seen=seen, step=3):
            seen = picture["shot"]
            ages.append(picture["result"]["age_ms"])
    return ages


@contextmanager
def viewer(web):
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        ages = pool.submit(look, web, stop.is_set)
        try:
            yield
        finally:
            stop.set()
    assert ages.result(), "the viewer got no picture"


def picture_rows(daemon, web, image, fps):
    image.tofile(daemon.folder / "source")
    frames = *image.shape[::-1], image.dtype, 10**6, fps, "stamp", daemon.folder / "source"
    with running("traffic", "send", *frames, env=daemon.at):
        while not web.picture():
            pass
        end = time.monotonic() + SECONDS
        yield verdict("Live view, the server alone", look(web, lambda: time.monotonic() > end))
        if shutil.which("chromedriver"):
            with chromium() as browser:
                browser.get(web.url)
                browser.execute_async_script(WATCH, 2)
                ages = browser.execute_async_script(WATCH, SECONDS)
            yield verdict("Live view, in Chromium without a GPU", ages)


def edge_points_row():
    """Circles whose edges give 10,000 points, which are drawn and plotted for two minutes."""
    y, x = np.indices((1024, 1024))
    image = (1000 * (np.hypot(x % 256 - 128, y % 256 - 128) < 112)).astype("uint16")
    heap = "gc(); gc(); return performance.memory.usedJSHeapSize / 2 ** 20"
    with Daemon("--chain", "edge_points high=50", quiet=True) as daemon, site(daemon.serve) as web:
        image.tofile(source := daemon.folder / "source")
        frames = 1024, 1024, "uint16", 10**6, 30, "stamp", source
        with running("traffic", "send", *frames, env=daemon.at), chromium() as browser:
            [table] = wait_until(lambda: (web.picture() or {}).get("tables"))
            browser.get(web.url)
            sizes = []
            for _ in range(4):
                for _ in range(5):
                    ages = browser.execute_async_script(WATCH, SECONDS)
                sizes.append(f"{browser.execute_script(heap):.1f}")
    row = verdict(f"Live view of {len(table['marks']) // 4:,} edge points, in Chromium", ages)
    return replace(row, peer=f"the page's memory each 30 s: {', '.join(sizes)} MiB")


def rows(on_gpu):
    if shutil.which("chromedriver"):
        yield edge_points_row()
    image = MAIN.frame()
    with Daemon("--chain", MAIN.chain, quiet=True) as daemon, site(daemon.serve) as web:
        if on_gpu:
            rounds = []
            for _ in range(ROUNDS):
                alone = stream(daemon, image, FRAMES)["per_s"]
                with viewer(web):
                    rounds.append((alone, stream(daemon, image, FRAMES, others=2)["per_s"]))
            alone, watched = np.max(rounds, 0)
            yield Row(
                "An `all` subscriber beside a viewer",
                f"{watched:,.0f} frames/s, none lost",
                f"alone, {alone:,.0f} frames/s",
                f"{watched / alone:.1%}",
                "95%",
                watched >= 0.95 * alone,
            )
        yield from picture_rows(daemon, web, image, 100 if on_gpu else 30)
