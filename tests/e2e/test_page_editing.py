"""The live view, in headless Chromium: drawing shapes, and changing outputs."""

import numpy as np
import pytest
import rimlight
from browser import site
from harness import noise, wait_until
from steady_stream import steady_stream

LEFT, RIGHT, DOWN, SHIFT, RELEASE, DELETE = (
    "\ue012",
    "\ue014",
    "\ue015",
    "\ue008",
    "\ue000",
    "\ue017",
)
IMAGE = noise((48, 64))


@pytest.fixture
def daemon(start, page, tmp_path):
    daemon = start("--chain", "copy", "--state", tmp_path)
    with site(daemon.serve) as web:
        page.open(web, daemon, IMAGE)
        yield daemon


def wait_for_chain(daemon, output, expected):
    def chains():
        return {each["name"]: each["chain"] for each in daemon.status()["outputs"]}

    wait_until(chains, lambda seen: seen.get(output) == expected)


def wait_for_shape(page, output):
    """Until the page has the output that it has added."""
    page[f"#legend [name='{output}']"]


def test_a_crop_is_drawn_moved_and_resized_while_the_stream_loses_nothing(daemon, page):
    with steady_stream(daemon, "default/main", lambda number: IMAGE):
        page["#draw-crop"].click()
        page.mouse((39.5, 29.5), (20, 20), (9.5, 9.5))
        wait_for_chain(daemon, "main", "crop x=10 y=10 width=30 height=20 | copy")
        page.says("#result figcaption", "30 \u00d7 20")
        page.mouse((25, 9.5), (27, 11), (62, 14.5))
        wait_for_chain(daemon, "main", "crop x=34 y=15 width=30 height=20 | copy")
        page.mouse((33.5, 34.5), (30, 36), (19.5, 39.5))
        wait_for_chain(daemon, "main", "crop x=20 y=15 width=44 height=25 | copy")
        page.says("#result figcaption", "44 \u00d7 25")


def test_windows_and_a_caliper_are_drawn_with_the_mouse_and_get_outputs(daemon, page):
    page["#draw-window"].click()
    page.mouse((1.5, 1.5), (5, 5), (11.5, 9.5))
    wait_for_shape(page, "windows")
    page["#draw-window"].click()
    page.mouse((19.5, 19.5), (25, 25), (29.5, 39.5))
    wait_for_chain(daemon, "windows", "windows list=2,2,10,8,20,20,10,20")
    page.mouse((6, 1.5), (8, 3), (9, 5.5))
    wait_for_chain(daemon, "windows", "windows list=5,6,10,8,20,20,10,20")
    page["#draw-caliper"].click()
    page.mouse((35, 10), (40, 20), (60, 40))
    wait_for_shape(page, "caliper")
    page.mouse((60, 40), (60, 30), (60, 20))

    def ends():
        chain = daemon.status()["outputs"][2]["chain"]
        return [float(n) for word in chain.split()[1:] for n in word.split("=")[1].split(",")]

    wait_until(ends, lambda seen: seen == pytest.approx([35, 10, 60, 20], abs=0.35))


def test_every_shape_can_be_made_changed_and_removed_with_the_keyboard(daemon, page):
    pane = page["#raw canvas"]
    pane.send_keys("c\n")
    wait_for_chain(daemon, "main", "crop x=16 y=12 width=32 height=24 | copy")
    pane.send_keys(LEFT, SHIFT, DOWN, RELEASE, "h", RIGHT)
    wait_for_chain(daemon, "main", "crop x=6 y=13 width=42 height=24 | copy")
    pane.send_keys("w\n")
    wait_for_shape(page, "windows")
    pane.send_keys(DOWN)
    wait_for_chain(daemon, "windows", "windows list=16,22,32,24")
    pane.send_keys("l\n")
    wait_for_shape(page, "caliper")
    pane.send_keys("h", DOWN)
    wait_for_chain(daemon, "caliper", "caliper from=15.5,23.5 to=47.5,33.5")
    pane.send_keys(DELETE)
    page.browser.switch_to.alert.accept()
    wait_until(lambda: not page.browser.find_elements("css selector", "#legend [name=caliper]"))
    pane.send_keys("n", "n", DELETE)
    wait_for_chain(daemon, "main", "copy")


def test_a_refused_shape_gives_the_reason(daemon, page):
    rimlight.add(daemon.serve, "cells", "crop width=20 | windows list=1,1,5,5")
    wait_for_shape(page, "cells")
    page["#draw-window"].click()
    page.mouse((40, 10), (45, 15), (50, 20))
    page.says("#hint.bad", "window 2")


@pytest.mark.slow
def test_outputs_are_added_reset_and_removed(daemon, page):
    page.feed(daemon, noise((48, 64, 3), "uint8"))
    page.choose("#new-output select", "spots")
    page.type("#new-output input", "<b>")
    page.says("#report.bad", "<b>")
    page.type("#new-output input", "dots")
    wait_for_chain(daemon, "dots", "gray | spots")
    page.says("#remove-output", "dots")
    page.choose("#add", "smooth")
    page["#append"].click()
    wait_for_chain(daemon, "dots", "gray | smooth frames=10 | spots")
    with rimlight.Subscriber(daemon.serve, "default/dots") as results:
        client = daemon.client()
        for _ in range(2):
            client.process(IMAGE)
        page["#reset-output"].click()
        page.says("#report", "dots")
        client.process(IMAGE)
        assert [results.read().header["frames"] for _ in range(3)] == [1, 2, 1]
    page["#remove-output"].click()
    page.browser.switch_to.alert.accept()
    wait_for_chain(daemon, "dots", None)
    page.says("#remove-output", "main")


def test_a_dark_is_taken_and_used_and_a_flat_without_light_is_refused(daemon, page):
    client, dark = daemon.client(), np.full((48, 64), 7, "uint16")
    page.type("#calibration-frames", "2")
    page["#take-dark"].click()
    wait_until(lambda: client.process(dark) and page["#use-calibration"].is_displayed())
    page["#use-calibration"].click()
    wait_for_chain(daemon, "main", "flatfield dark=default-dark | copy")
    with rimlight.Subscriber(daemon.serve) as results:
        client.process(dark + 3)
        assert (results.read().array == 3).all()
    page["#take-flat"].click()
    wait_until(lambda: client.process(0 * dark) and "light" in page.text("#report.bad"))
    assert not page["#use-calibration"].is_displayed()


def test_windows_that_are_drawn_while_their_output_is_being_added_all_join_it(daemon, page):
    page.browser.execute_script(
        """const real = fetch, held = new Promise((go) => (window.deliver = go));
        fetch = async (url, options) => (options.method && (await held), real(url, options));"""
    )
    for left in 0, 20, 40:
        page["#draw-window"].click()
        page.mouse((left + 1.5, 1.5), (left + 5, 5), (left + 11.5, 9.5))
    page.browser.execute_script("deliver()")
    wait_for_chain(daemon, "windows", "windows list=2,2,10,8,22,2,10,8,42,2,10,8")
