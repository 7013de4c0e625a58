"""The live view, in headless Chromium."""

import itertools
import shutil

import numpy as np
import pytest
import tifffile
from browser import chromium, resize, site
from harness import TESTS, wait_until
from table_frames import send_table, start_table_maker

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="it needs chromium-driver")
RAMP = np.tile(np.arange(64, dtype="uint16") * 1000, (48, 1))


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.numbers = itertools.count(1000)

    def __getitem__(self, selector):
        return wait_until(lambda: self.browser.find_elements("css selector", selector))[0]

    def says(self, selector, text):
        wait_until(lambda: self[selector].text, lambda seen: text in seen)

    def open(self, web, daemon, image=RAMP, **keys):
        self.browser.get(web.url)
        self.feed(daemon, image, **keys)

    def feed(self, daemon, image=RAMP, **keys):
        """Sends a frame until it is on show."""
        client = daemon.client()
        client.process(image, **keys)
        daemon.wait_for_subscribers(2)
        number = next(self.numbers)
        client.process(image, frame=number, **keys)
        self.says("#frame", str(number))

    def light(self, side):
        """The share of a pane that is white."""
        script = """const [canvas] = arguments, {width, height} = canvas;
            const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
            return data.filter((value, i) => i % 4 == 0 && value == 255).length / width / height"""
        return self.browser.execute_script(script, self[f"#{side} canvas"])

    def type(self, selector, text):
        self[selector].send_keys("\ue009a\ue000", text, "\n")  # after Ctrl-A


@pytest.fixture(scope="module")
def browser():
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


@pytest.fixture
def live(start, page):
    daemon = start("--chain", "threshold level=48000", "--stages", TESTS.parent / "config/stages")
    with site(daemon.serve) as web:
        page.open(web, daemon)
        yield daemon


def test_the_picture_follows_the_frames_and_a_control_changes_it(live, page):
    quarter = wait_until(lambda: page.light("result"))
    page.feed(live, np.full_like(RAMP, 60000))
    wait_until(lambda: page.light("result"), lambda light: light > 3 * quarter)
    page["[name='threshold:1.level slider']"].send_keys("\ue011")  # Home
    live.wait_for(lambda status: status["outputs"][0]["chain"] == "threshold level=0")
    page.feed(live)
    page.says("#result-panel .saturated", f"{63 * 48:,}")
    page.says("#revision", "revision 2")
    assert page["#chain"].get_property("value") == "threshold level=0"


def test_a_table_shows_as_values_and_marks_until_the_output_is_an_image_again(
    start, page, tmp_path
):
    daemon = start_table_maker(start, tmp_path)
    marks = """const [canvas] = arguments, {width, height} = canvas;
        const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
        const columns = [];
        for (let i = 0; i < data.length; i += 4)
            if (data[i] > data[i + 2] + 100) columns.push(i / 4 % width + 0.5);
        return columns.reduce((sum, x) => sum + x, 0) / columns.length / width || 0"""
    with site(daemon.serve) as web:
        page.open(web, daemon, stream="cam1")
        keys = {"columns": ["x", "y", "peak"], "unit": "<b>um", "truncated": 9}
        send_table(daemon.client(), np.array([[1024, 0, np.nan], [np.nan, 0, 2.5]]), keys)
        page.says("#table", "x 1024 NaN\ny 0 0\npeak NaN 2.5")
        page.says("#table", "kept 2 of 9 rows. Positions and lengths are in <b>um.")
        place = wait_until(lambda: page.browser.execute_script(marks, page["#raw canvas"]))
        assert place == pytest.approx(1024 / 4096, abs=0.005)
        send_table(daemon.client(), np.zeros((0, 3)), keys)
        page.says("#result span", "table of 0 rows")
        page.feed(daemon, stream="cam1")
        wait_until(lambda: not page["#table"].is_displayed())


def test_errors_show_in_place_and_a_users_stage_gets_controls(live, page):
    page.type("#chain", "median | <i>sobl")
    page.says("#chain-error mark", "<i>sobl")
    page.type("#chain", "unsharp")
    page.type("[name='unsharp:1.amount']", "-1e9")
    page.says("#stages .error", "amount=-1e9")
    page.type("[name='unsharp:1.amount']", "2")
    live.wait_for(lambda status: status["outputs"][0]["chain"] == "unsharp amount=2")
    assert page["#chain-error"].text == ""


def test_markup_in_meta_stays_text(live, page):
    markup = "<img src=x onerror=alert(1)><script>alert(2)</script>"
    page.feed(live, meta={markup: 2**60 + 1})
    page.says("#meta", markup[:-9])
    page.says("#meta", str(2**60 + 1))
    assert not page.browser.find_elements("css selector", "#meta *")


def test_the_keyboard_pauses_probes_and_saves_at_full_depth(live, page, tmp_path):
    folder = {"behavior": "allow", "downloadPath": str(tmp_path)}
    page.browser.execute_cdp_cmd("Browser.setDownloadBehavior", folder)
    pane = page["#raw canvas"]
    pane.send_keys(" ")
    page.says("#state", "Paused")
    live.wait_for_subscribers(0)
    live.client().process(RAMP // 2)
    pane.send_keys("++++", "\ue008\ue014\ue014\ue000")  # Shift, and right twice
    page.says("#pointer", "x 34  y 24   raw 34000   result 0")
    page["#raw-panel [name=save]"].send_keys("\n")
    # Chromium reserves the name with an empty file, and renames the whole download over it.
    (saved,) = wait_until(lambda: [path for path in tmp_path.glob("*.tif") if path.stat().st_size])
    assert np.array_equal(tifffile.imread(saved), RAMP)
    page["#raw canvas"].send_keys("0")
    page.type("#raw-panel [name=white]", "1000")
    wait_until(lambda: page.light("raw"), lambda light: light > 0.5)


def test_a_still_picture_is_not_called_live_and_can_be_probed_after_a_pause(live, page):
    pane, client = page["#raw canvas"], live.client()
    pane.send_keys(" ")
    live.wait_for_subscribers(0)
    pane.send_keys(" ")
    live.wait_for_subscribers(2)
    pane.send_keys("++++", "\ue008\ue014\ue000")
    page.says("#pointer", "raw 33000")
    wait_until(lambda: client.process(np.zeros((2, 2))) and "float64" in page["#state"].text)


def test_it_fits_a_narrow_screen(live, page):
    resize(page.browser, 360, 700)
    try:
        assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360
        assert page["#raw canvas"].size["height"] > 250
    finally:
        resize(page.browser, 1440, 900)


def test_it_says_what_is_missing_and_recovers_from_a_restart(start, page, tmp_path):
    at = f"ipc://{tmp_path}/serve"
    with site(at) as web:
        page.browser.get(web.url)
        for chain in "copy", "threshold level=5":
            page.says("#notice", "No daemon")
            daemon = start("--chain", chain, serve=at)
            page.says("#notice", "No frame yet")
            daemon.wait_for_subscribers(0)  # any from before would be taken for the page's
            page.feed(daemon, stream="cam1")
            assert not page["#notice"].is_displayed()
            assert page["#chain"].get_property("value") == chain
            daemon.kill()


def test_a_picture_that_comes_after_its_stream_has_gone_is_not_shown(live, page):
    page.browser.execute_script(
        """const real = fetch;
        fetch = async (url, options) => {
            if (window.deliver) throw new Error("down");
            const response = await real(url, options);
            if (url.startsWith("picture?") && url.includes("seen=") && response.status === 200)
                await new Promise((go) => (window.deliver = go));
            return response;
        };"""
    )
    client, is_held = live.client(), "return Boolean(window.deliver)"
    wait_until(lambda: client.process(RAMP) and page.browser.execute_script(is_held))
    page.says("#notice", "No connection")
    assert not page.browser.execute_async_script(
        """const [done] = arguments;
        document.addEventListener("picture", () => done(true));
        deliver();
        setTimeout(() => done(false), 500);"""
    )


def test_a_token_unlocks_the_controls(start, page, tmp_path):
    daemon = start("--chain", "copy")
    (tmp_path / "token").write_text("0123456789abcdef")
    with site(daemon.serve, "--token-file", tmp_path / "token") as web:
        page.open(web, daemon)
        assert not page["#chain"].is_enabled()
        page.type("#access input", "0123456789abcdef")
        wait_until(page["#chain"].is_enabled)
        page.type("#chain", "gray")
        page.says("#revision", "revision 2")
