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
    def __init__(self, url):
        self.url = url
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

    def picture(self, **query):
        """Returns the picture, or None if no frame came. "raw" and "result" get an "image"."""
        status, body = self.ask("/picture", **query)
        assert status in (200, 204), body
        if status == 204:
            return None
        line, _, pixels = body.partition(b"\n")
        picture = json.loads(line)
        for side in filter(None, map(picture.get, ("raw", "result"))):
            shape = side["rows"], side["columns"], side["channels"]
            size = int(np.prod(shape))
            side["image"] = np.frombuffer(pixels[:size], "uint8").reshape([int(n) for n in shape])
            pixels = pixels[size:]
        assert not pixels
        return picture


@contextmanager
def site(at, *flags, listen="127.0.0.1:0", prefix=()):
    with running("rimlight", "web", "--at", at, "--listen", listen, *flags, prefix=prefix) as web:
        url = web.stdout.readline().strip()
        assert url, web.stderr.read()
        yield Site(url)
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
