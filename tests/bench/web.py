"""Measures the live view: what a browser gets, and what a viewer costs an `all` subscriber."""

import os
import shutil
import threading
import time
from contextlib import contextmanager

import numpy as np
from browser import chromium, site
from clients import ROUNDS, stream
from harness import Daemon, running
from report import Row
from workloads import MAIN

SECONDS, FRAMES = 6, 20_000

# A picture counts once the browser has drawn it, and its age is the frame's age at that moment.
WATCH = """
const [seconds, done] = arguments, ages = [];
let newest = null;
document.addEventListener("picture", ({detail}) => { newest = [detail, performance.now()]; });
const count = () => {
  if (newest) {
    const [picture, came] = newest;
    setTimeout(() => ages.push(picture.result.age_ms + performance.now() - came));
  }
  newest = null;
  requestAnimationFrame(count);
};
count();
setTimeout(() => done(ages), 1000 * seconds);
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
    thread = threading.Thread(target=look, args=(web, stop.is_set))
    thread.start()
    yield
    stop.set()
    thread.join()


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


def rows(on_gpu):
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
