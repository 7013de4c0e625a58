#!/usr/bin/python3
"""Makes docs/view.png and the pictures of docs/recipes.md, by running the recipes.

Usage: tests/pictures.py [NAME...], where a name is that of a picture, such as `lens`.
"""

import io
import re
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
from browser import chromium, site
from harness import wait_until
from matplotlib.figure import Figure
from PIL import Image
from recipes import ROOT, Recipe
from selenium.webdriver import Chrome


def save(png: bytes, name: str, colours: int) -> None:
    """A palette makes the file several times smaller."""
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image = image.quantize(colours, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    image.save(ROOT / "docs" / f"{name}.png", optimize=True)


@contextmanager
def live_view(recipe: Recipe, view: str, width: int, height: int) -> Iterator[Chrome]:
    """Starts the recipe's background commands. `view` is the page's address after the "#"."""
    for command in recipe.commands:
        if command[-1] == "&":
            recipe.execute(command)
    with site(recipe.daemon.serve) as web, chromium(width, height) as browser:
        browser.get(f"{web.url}#{view}")
        yield browser


def wait_for_frame(browser: Chrome, number: int) -> None:
    label = browser.find_element("id", "frame")
    wait_until(lambda: int(re.sub(r"\D", "", label.text) or 0), lambda shown: shown >= number)


@contextmanager
def figure(name: str, panels: int) -> Iterator[np.ndarray]:
    drawing = Figure((4.4 * max(panels, 1.3), 3.6), dpi=90, layout="constrained")
    yield drawing.subplots(1, panels, squeeze=False)[0]
    drawing.savefig(
        ROOT / f"docs/recipes/{name}.png", bbox_inches="tight", metadata={"Software": None}
    )


def beam(recipe: Recipe) -> None:
    view = "target=320,240&colours=Heat&column=x&view=320,240,2.2"
    with live_view(recipe, view, 1360, 850) as browser, ThreadPoolExecutor() as pool:
        loop = pool.submit(recipe.execute, [*recipe.commands[-1], "300"])
        wait_for_frame(browser, 480)
        save(browser.get_screenshot_as_png(), "view", 256)
        save(browser.find_element("id", "details").screenshot_as_png, "recipes/beam", 256)
        loop.result()


def part(recipe: Recipe) -> None:
    with live_view(recipe, "span=10", 1360, 850) as browser:
        wait_for_frame(browser, 500)
        save(browser.get_screenshot_as_png(), "recipes/part", 256)


def spots(recipe: Recipe) -> None:
    with live_view(recipe, "", 1200, 800) as browser:
        wait_for_frame(browser, 100)
        save(browser.find_element("id", "viewer").screenshot_as_png, "recipes/spots", 24)


def wavefront(recipe: Recipe) -> None:
    recipe.run()
    flat, curved = np.genfromtxt(recipe.folder / "cells.csv", delimiter=",", names=True).reshape(
        2, -1
    )
    with figure("wavefront", 2) as (left, right):
        left.imshow(np.load(recipe.folder / "sensor.npy")[1], "gray_r", vmin=50)
        left.set(title="The sensor's frame", xlabel="x (pixels)", ylabel="y (pixels)")
        shifts = [curved[axis] - flat[axis] for axis in "xy"]
        right.quiver(flat["x"], flat["y"], *shifts, angles="xy", scale_units="xy", scale=1 / 20)
        right.set(title="Each spot's shift, magnified 20 times", xlabel="x (um)", ylabel="y (um)")
        right.set(xlim=(0, 3200), ylim=(2400, 0), aspect=1)


def lens(recipe: Recipe) -> None:
    recipe.run()
    with figure("lens", 2) as panels:
        for panel, name in zip(panels, ["dots.npy", "corrected.npy"], strict=True):
            panel.imshow(np.load(recipe.folder / name), "gray_r", vmin=50)
            panel.vlines(319.5 + 48 * np.arange(-6, 7), 47.5, 431.5, "C1", linewidth=0.5)
            panel.hlines(239.5 + 48 * np.arange(-4, 5), 31.5, 607.5, "C1", linewidth=0.5)
            panel.set(title=f"{name} and the true grid", xlabel="x (pixels)", ylabel="y (pixels)")


def scan(recipe: Recipe) -> None:
    recipe.run()
    with h5py.File(recipe.folder / "scan.h5") as file, figure("scan", 2) as (left, right):
        table = {name: column[:] for name, column in file["entry/laser.main"].items()}
        for axis in "xy":
            left.plot(table["point_volts"], table[axis], "o-", label=axis)
        left.set(title="laser.main", xlabel="point_volts", ylabel="position (pixels)")
        left.legend()
        right.imshow(file["entry/laser.raw/data"][-1], "gray_r", vmin=50)
        right.plot(table["x"], table["y"], ".", color="C3")
        right.set(
            title="The last frame, and all positions", xlabel="x (pixels)", ylabel="y (pixels)"
        )


def notebook(recipe: Recipe) -> None:
    levels, counts = np.array(re.findall(r"(\d+)sigma: (\d+)", recipe.run()), int).T
    with figure("notebook", 1) as (panel,):
        panel.axhline(12, color="C1", linestyle="--", label="true")
        panel.semilogy(levels, counts, "o-", label="found")
        panel.set(xlabel="level (sigma)", ylabel="number of spots")
        panel.legend()


PICTURES = {
    beam: "Hold a beam on target",
    part: "Gauge a part in millimetres",
    spots: "Count and follow spots in low light",
    wavefront: "Read a Shack-Hartmann grid",
    lens: "Correct a lens",
    scan: "Record a scan",
    notebook: "Take a chain from a notebook to a service",
}

if __name__ == "__main__":
    for draw, title in PICTURES.items():
        if not sys.argv[1:] or draw.__name__ in sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder, Recipe(title, Path(folder)) as recipe:
                draw(recipe)
