"""The live view, in headless Chromium: pictures, the chain's controls, and its states."""

import re

import numpy as np
import pytest
import rimlight
import tifffile
from browser import resize, site
from harness import TESTS, noise, wait_until
from page import COLOURED, GREEN, RAMP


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
    page["#tab-contrast"].click()
    page.shows("#result-panel", "Saturated", 63 * 48)
    page.says("#revision", "revision 2")
    assert page["#chain"].get_property("value") == "threshold level=0"


def test_the_sliders_of_a_crop_span_the_frame_and_a_level_keeps_its_form(start, page):
    daemon = start("--chain", "bin | crop width=60 | threshold level=5sigma")

    def slide(name, key, expected):
        page[f"[name='{name} slider']"].send_keys(key)
        wait_until(lambda: daemon.status()["outputs"][0]["chain"], lambda seen: expected in seen)
        page["#chain"].click()
        wait_until(lambda: expected in page["#chain"].get_property("value"))

    with site(daemon.serve) as web:
        page.open(web, daemon, noise((240, 320)))
        slide("crop:1.x", "\ue010", "x=100")  # End
        slide("crop:1.y", "\ue00e", "y=12")  # Page Up, which is a tenth
        slide("crop:1.height", "\ue00f", "height=97")  # Page Down, from 108
        slide("threshold:1.level", "\ue00e", "level=7sigma")


@pytest.mark.parametrize(
    ("chain", "in_result"),
    [
        ("crop x=20 y=10 | bin", (40, 20)),
        ("flip axis=x", (23, 20)),
        ("rotate degrees=180", (23, 27)),
    ],
)
def test_both_panes_give_the_same_coordinates_for_the_same_point(start, page, chain, in_result):
    daemon, image = start("--chain", chain), np.zeros((48, 64), "uint16")
    image[20:22, 40:42] = 900
    with site(daemon.serve) as web:
        page.open(web, daemon, image)
        for side, place in ("raw", (40, 20)), ("result", in_result):
            page.mouse((2, 2), side=side, press=False)
            page.says("#pointer", "raw 0")
            page.mouse(place, side=side, press=False)
            page.says("#pointer", "x 40  y 20   raw 900   result 900")
        bright = page.browser.execute_script(COLOURED, page["#result canvas"], (255, 255, 255))
        size = page["#result canvas"].size
        share = (np.median(bright, 0)[0] - size["width"] / 2) / (size["width"] / 64) + 31.5
        assert share == pytest.approx(in_result[0], abs=1.5)


def test_colour_maps_saturation_and_the_view_are_kept_in_the_address(live, page):
    image = RAMP // 4
    image[10:14, 30:34] = 65535
    page.feed(live, image)
    red = wait_until(lambda: page.marks((255, 32, 32)), len)
    assert red.mean(0) == pytest.approx([31.5, 11.5], abs=0.3)
    page["#saturation"].click()
    wait_until(lambda: not len(page.marks((255, 32, 32))))
    page.choose("#colours", "Rainbow")
    linear = wait_until(lambda: page.marks((48, 32, 192)), len)
    page["#log"].click()
    wait_until(lambda: len(page.marks((48, 32, 192))) < len(linear) / 2)
    page["#tab-contrast"].click()
    page.type("#raw-panel [name=white]", "30000")
    fitted = page.text("#zoom")
    page["#raw canvas"].send_keys("+", "\ue008\ue014\ue000", "t", "\n")
    zoom = wait_until(lambda: page.text("#zoom"), lambda text: text != fitted)
    wait_until(lambda: page.browser.current_url, lambda url: "target=" in url)

    page.browser.refresh()
    page.feed(live, image)
    page.says("#pointer", "x 33  y 24")
    page.says("#zoom", zoom)
    assert page["#colours"].get_property("value") == "Rainbow"
    assert page["#log"].is_selected() and not page["#saturation"].is_selected()
    assert page["#raw-panel [name=white]"].get_property("value") == "30000"
    assert page["#raw-panel"].is_displayed() and len(page.marks(GREEN))


def test_a_nonsensical_address_gives_the_ordinary_view(start, page):
    daemon = start("--chain", "stats")
    view = "view=1,2,-0&target=a,b&colours=<b>&row=-1&span=x&tab=x&measure=constructor&column=%00"
    with site(daemon.serve) as web:
        page.open(web, daemon, view=view)
        page.shows("#table", "max", 63000)


def test_line_cuts_give_the_width_at_half_maximum_of_the_peak_under_the_pointer(start, page):
    daemon, (y, x) = start("--chain", "rotate degrees=90"), np.indices((200, 200))
    image = 100 + np.random.default_rng(1).normal(0, 2, x.shape)
    image += 1000 * np.exp(-((x - 60) ** 2 / 2 / 8**2) - (y - 80) ** 2 / 2 / 4**2)
    image += 3000 * np.exp(-((x - 160) ** 2 + (y - 80) ** 2) / 2 / 2**2)

    def widths():
        found = [re.findall(r"[\d.]+", page.text(f"#cut-{axis} span")) for axis in "xy"]
        return [float(number) for numbers in found for number in numbers if number != "."]

    with site(daemon.serve) as web:
        page.open(web, daemon, image.astype("uint16"), "tab=cuts")
        for side, place in ("raw", (66, 82)), ("result", (199 - 82, 66)):
            page.mouse((10, 190), side=side, press=False)
            page.says("#cut-x", "no peak")
            page.mouse(place, side=side, press=False)
            expected = pytest.approx([2.355 * 8, 60, 2.355 * 4, 80], abs=0.2)
            wait_until(widths, lambda seen, expected=expected: seen == expected)


def test_typing_in_a_control_survives_another_clients_change(live, page):
    page.type("[name='threshold:1.level']", "12", end="")
    rimlight.add(live.serve, "other", "unsharp")
    page["#output option[value='other']"]
    page.browser.switch_to.active_element.send_keys("34\n")
    live.wait_for(lambda status: status["outputs"][0]["chain"] == "threshold level=1234")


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
    page["#tab-contrast"].click()
    pane = page["#raw canvas"]
    pane.send_keys(" ")
    page.says("#state", "Paused")
    live.wait_for_subscribers(0)
    live.client().process(RAMP // 2)
    pane.send_keys("++++", "\ue008\ue014\ue014\ue000")  # Shift, and right twice
    page.says("#pointer", "x 34  y 24   raw 34000   result 0")
    saved = page.download(tmp_path, "#raw-panel [name=save]", "*.tif")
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


@pytest.mark.parametrize("size", [(360, 700), (820, 1180), (1024, 768)])
def test_it_fits_a_phone_and_a_tablet(live, page, size):
    resize(page.browser, *size)
    try:
        assert page.browser.execute_script("return document.documentElement.scrollWidth") <= size[0]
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
        changes = "#chain", "#draw-crop", "#add-beam", "#remove-output", "#take-dark"
        assert not any(page[control].is_enabled() for control in changes)
        page.type("#access input", "0123456789abcdef")
        wait_until(lambda: all(page[control].is_enabled() for control in changes))
        page.type("#chain", "gray")
        page.says("#revision", "revision 2")


def test_the_width_at_half_maximum_holds_with_noise_and_bad_pixels(daemon, page):
    script = """const [cuts, done] = arguments;
        import("./cuts.js").then(({halfMaximum}) => done(cuts.map((cut) => {
            const {from, to} = halfMaximum(Float32Array.from(cut, (value) => value ?? NaN), 300);
            return to - from;
        })))"""
    clean = 100 + 200 * np.exp(-((np.arange(640) - 300) ** 2) / 2 / 30**2)
    cuts = np.random.default_rng(0).normal(clean, 15, (40, 640))
    cuts[:, 310] = 60000
    cuts = [[*cut[:280], None, *cut[281:]] for cut in cuts.tolist()]
    with site(daemon.serve) as web:
        page.browser.get(web.url)
        widths = page.browser.execute_async_script(script, cuts)
    assert np.mean(widths) == pytest.approx(2.355 * 30, rel=0.02)
