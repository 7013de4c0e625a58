"""Runs `rimlight web`, and a headless Chromium to look at it."""

import http.client
import json
import shutil
import signal
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

import numpy as np
from harness import TIMEOUT, finish, running


class Site:
    def __init__(self, url, process=None):
        self.url, self.process = url, process
        self.port = urlsplit(url).port

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)

    def ask(self, path, body=None, headers=None, **query):
        """Returns the response's status and body. The request is a POST if `body` is given."""
        connection = self.connect()
        method = "GET" if body is None else "POST"
        connection.request(method, f"{path}?{urlencode(query)}", body, headers or {})
        response = connection.getresponse()
        answer = response.status, response.read()
        connection.close()
        return answer

    def arrays(self, path, **query):
        """Returns a binary reply, with numpy arrays in it, or None if there was nothing new."""
        status, body = self.ask(path, **query)
        assert status in (200, 204), body
        if status == 204:
            return None

        def with_array(keys):
            if "array" not in keys:
                return keys
            return np.frombuffer(body, keys["array"], keys["length"], keys["offset"])

        size = int.from_bytes(body[-4:], "little")
        return json.loads(body[-4 - size : -4], object_hook=with_array)

    def picture(self, **query):
        """Returns the picture, or None if no frame came. "raw" and "result" get an "image"."""
        picture = self.arrays("/picture", **query)
        for side in filter(None, map((picture or {}).get, ("raw", "result"))):
            shape = [int(side[key]) for key in ("rows", "columns", "channels")]
            side["image"] = side["pixels"].reshape(shape)
        return picture


@contextmanager
def site(at, *flags, listen="127.0.0.1:0", prefix=()):
    with running("rimlight", "web", "--at", at, "--listen", listen, *flags, prefix=prefix) as web:
        url = web.stdout.readline().strip()
        assert url, web.stderr.read()
        yield Site(url, web)
        web.send_signal(signal.SIGINT)
        finish(web)


@contextmanager
def chromium(width=1440, height=900):
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    for flag in (
        "--headless=new",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--disable-gpu",
        "--no-proxy-server",
        "--js-flags=--expose-gc",
        "--enable-precise-memory-info",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(
        service=Service(shutil.which("chromedriver")), options=options
    ) as browser:
        resize(browser, width, height)
        yield browser


def resize(browser, width, height):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
