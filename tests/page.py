"""Drives the live page in Chromium."""

import itertools
import shutil

import numpy as np
import pytest
from browser import chromium
from harness import wait_until

RAMP = np.tile(np.arange(64, dtype="uint16") * 1000, (48, 1))
ORANGE, BLUE, GREEN = (255, 181, 71), (108, 184, 255), (95, 211, 154)

# Where a canvas has about this colour, as the pixels' centres.
COLOURED = """const [canvas, colour, tolerance = 5] = arguments, {width, height} = canvas;
    const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
    const found = [];
    for (let i = 0; i < data.length; i += 4)
        if (data[i + 3] && colour.every((value, c) => Math.abs(data[i + c] - value) < tolerance))
            found.push([i / 4 % width + 0.5, Math.floor(i / 4 / width) + 0.5]);
    return found"""


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.numbers = itertools.count(1000)
        self.shape = RAMP.shape

    def __getitem__(self, selector):
        return wait_until(lambda: self.browser.find_elements("css selector", selector))[0]

    def text(self, selector):
        script = "return document.querySelector(arguments[0])?.innerText ?? ''"
        return self.browser.execute_script(script, selector)

    def says(self, selector, text):
        return wait_until(lambda: self.text(selector), lambda seen: text in seen)

    def number(self, selector, name):
        """The value with this name in a list, or NaN while there is none."""
        text = self.text(f"{selector} [data-name='{name}'] dd span").replace(",", "")
        return float(text) if text[-1:].isdigit() else np.nan

    def shows(self, selector, name, value, tolerance=0):
        wait_until(lambda: self.number(selector, name), lambda seen: abs(seen - value) <= tolerance)

    def open(self, web, daemon, image=RAMP, view="", **keys):
        self.browser.get("about:blank")
        self.browser.get(f"{web.url}#{view}")
        self.feed(daemon, image, **keys)

    def feed(self, daemon, image=RAMP, **keys):
        """Sends a frame until it is on show."""
        client, sent, self.shape = daemon.client(), set(), image.shape[:2]

        def send_and_look():
            sent.add(str(number := next(self.numbers)))
            client.process(image, frame=number, **keys)
            return self.text("#frame") in sent

        wait_until(send_and_look)

    def light(self, side):
        """The share of a pane that is white."""
        canvas = self[f"#{side} canvas"]
        script = COLOURED.replace("return found", "return found.length / width / height")
        return self.browser.execute_script(script, canvas, (255, 255, 255))

    def _fit(self, side):
        """The centre of a pane, that of the frame, and the scale, while the frame is fitted."""
        size = self[f"#{side} canvas"].size
        pane, frame = np.array([size["width"], size["height"]]), np.array(self.shape[::-1])
        return pane / 2, (frame - 1) / 2, min(pane / frame)

    def marks(self, colour, tolerance=25):
        """The positions in the frame at which the raw pane has this colour."""
        middle, centre, scale = self._fit("raw")
        found = self.browser.execute_script(COLOURED, self["#raw canvas"], colour, tolerance)
        return (np.reshape(found, (-1, 2)) - middle) / scale + centre

    def mouse(self, *places, side="raw", press=True):
        """Drags through positions of the frame, or with one position clicks there."""
        from selenium.webdriver import ActionChains

        _, centre, scale = self._fit(side)
        actions = ActionChains(self.browser, duration=0)
        for index, place in enumerate(places):
            offset = np.round((np.array(place) - centre) * scale).tolist()
            actions.move_to_element_with_offset(self[f"#{side} canvas"], *offset)
            if press and not index:
                actions.click_and_hold()
        (actions.release() if press else actions).perform()

    def choose(self, selector, value):
        self[f"{selector} option[value='{value}']"].click()

    def type(self, selector, text, end="\n"):
        self[selector].send_keys("\ue009a\ue000", text, end)  # after Ctrl-A

    def download(self, folder, selector, pattern):
        settings = {"behavior": "allow", "downloadPath": str(folder)}
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", settings)
        self[selector].send_keys("\n")
        # Chromium reserves the name with an empty file, and renames the whole download over it.
        return wait_until(lambda: [path for path in folder.glob(pattern) if path.stat().st_size])[0]


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("it needs chromium-driver")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    yield Page(browser)
    browser.get("about:blank")
    assert not [
        line
        for line in browser.get_log("browser")
        if line["source"] not in ("network", "rendering")
    ]
