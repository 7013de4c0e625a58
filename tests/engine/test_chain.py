"""rimlight.Chain and rimlight.run. A sanitized library needs its runtime loaded before Python
starts, so e2e/test_engine.py runs this file in a process of its own."""

import ctypes
import gc
import locale
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import across_frames
import numpy as np
import oracle
import pytest
import rimlight
import tifffile
from harness import DEVICE, TESTS, Daemon, noise
from numpy.testing import assert_array_equal
from rimlight import _engine

EDGES = "median | sobel norm=l1"
FRAMES = [noise((200, 300), seed=seed) for seed in range(10)]  # their results are lent


def opened(text=EDGES, **options):
    return rimlight.Chain(text, DEVICE, **options)


def same(result, expected):
    assert_array_equal(result, expected, strict=True)


def check(results, frames, text=EDGES):
    for result, frame in zip(results, frames, strict=True):
        same(result, oracle.apply(text, frame))


def test_it_gives_the_daemons_bits_and_header_from_the_daemons_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path))
    text, image = "crop x=3 y=2 width=80 height=60 | canny high=70%", noise((70, 90), "uint8")
    with Daemon("--chain", text) as daemon:
        subscriber = daemon.client().subscribe()
        daemon.client().process(image)
        expected = subscriber.receive()
    cached = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.program")}
    chain = opened(text)
    assert chain.header == {}
    same(chain(image), expected.image)
    for key in "shape", "dtype", "origin", "binning", "thresholds", "frame", "seq", "revision":
        assert chain.header[key] == expected.header[key]
    assert cached
    assert cached == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.program")}


def test_it_takes_any_layout_byte_order_and_size():
    chain, image = opened(), FRAMES[0]
    unaligned = np.frombuffer(b"x" + image.tobytes(), "u2", offset=1).reshape(image.shape)
    large = noise((1001, 1203))  # several threads copy it
    views = [image.T, image[::-1, ::3], np.broadcast_to(image[0], (5, 300)), image[:1, :1]]
    for view in *views, unaligned, image.astype(">u2"), large, large.T.astype(">u2"):
        check([chain(view)], [np.array(view, "u2", order="C")])


def test_format_shape_and_stride_describe_the_pixels():
    chain, colour = opened("copy"), noise((6, 8, 3), "uint8")
    same(chain(colour, format="BGR8"), colour[..., ::-1])
    same(chain(bytes([0x21, 0x43, 0x65]), format="Mono12p", shape=(1, 2)), np.uint16([[801, 1620]]))
    same(next(chain.map([FRAMES[0]], shape=(200, 290), stride=600)), FRAMES[0][:, :290])


@pytest.mark.parametrize(
    ("image", "keys", "message"),
    [
        (np.zeros((4, 4)), {}, r"float64 is not supported.*astype\(numpy.float32\)"),
        (np.zeros((4, 4), int), {}, r"int64 is not supported.*astype\(numpy.int32\)"),
        (np.zeros((4, 4), bool), {}, r"bool is not supported.*astype\(numpy.uint8\)"),
        ("frame.png", {}, "not an array of numbers"),
        (None, {}, "not an array of numbers"),
        (np.zeros(4, "u2"), {}, r"give \(height, width\)"),
        (np.zeros((5, 8, 8), "u2"), {}, "pass a stack of frames to Chain.map"),
        (np.zeros((0, 8), "u2"), {}, "1 to 32,768"),
        (np.zeros((4, 4), "u2"), {"shape": (5, 4)}, "40 bytes expected"),
        (np.zeros((4, 4), "u2"), {"shape": (4 + 2**32, 4)}, "too large"),
        (np.zeros((4, 4), "u2"), {"format": "Mono17"}, "Mono17"),
    ],
)
def test_a_bad_frame_is_named_and_the_chain_goes_on(image, keys, message):
    chain = opened()
    with pytest.raises(ValueError, match=message):
        chain(image, **keys)
    check([chain(FRAMES[0])], FRAMES[:1])


def test_a_bad_chain_or_device_is_an_exception():
    with pytest.raises(TypeError, match="the chain comes first"):
        rimlight.run(FRAMES[0], "median")
    with pytest.raises(ValueError, match="sobel"):
        opened("median | sobl")
    with pytest.raises(ValueError, match="NUL"):
        opened("median\0| sobel")
    with pytest.raises(ValueError, match="as state="):
        opened("flatfield dark=dark")
    with pytest.raises(ValueError, match="debayer"):
        opened("debayer")(FRAMES[0])
    with pytest.raises(rimlight.Error, match='no OpenCL device matches "abacus"'):
        rimlight.Chain(EDGES, "abacus")


def test_set_changes_options_or_the_chain_and_a_bad_change_nothing():
    chain, image = opened("threshold level=100"), FRAMES[0]
    check([chain(image)], [image], "threshold level=100")
    chain.set("threshold.level=30000")
    with pytest.raises(ValueError, match="levle"):
        chain.set("threshold.levle=5")
    check([chain(image)], [image], "threshold level=30000")
    assert (chain.text, chain.header["revision"]) == ("threshold level=30000", 2)
    chain.set(EDGES)
    check([chain(image)], [image])


def test_run_sees_your_stages_and_calibrations_as_they_are_now(tmp_path):
    shutil.copy(TESTS.parent / "config/stages/unsharp.cl", tmp_path)
    text, image = "flatfield dark=dark | unsharp", noise((20, 24))
    for level in 100, 2000:
        tifffile.imwrite(tmp_path / "dark.tif", np.full(image.shape, level, "f4"))
        with Daemon("--chain", text, "--state", tmp_path, "--stages", tmp_path) as daemon:
            subscriber = daemon.client().subscribe()
            daemon.client().process(image)
            expected = subscriber.receive().image
        same(rimlight.run(text, image, device=DEVICE, state=tmp_path, stages=tmp_path), expected)


def test_the_manuals_example_works(capsys):
    manual = (TESTS.parent / "docs/library.md").read_text()
    exec(manual.split("```python\n")[1].split("```")[0], {})
    assert capsys.readouterr().out.splitlines()[-1] == "gaussian sigma=1.5 | canny high=99%"


def test_run_opens_a_chain_once(monkeypatch):
    library, opens = _engine.load(), []
    real = library.rim_chain_open
    monkeypatch.setattr(library, "rim_chain_open", lambda *a: opens.append(a) or real(*a))
    check([rimlight.run(EDGES + " ", frame, device=DEVICE) for frame in FRAMES], FRAMES)
    assert len(opens) == 1


def test_map_takes_a_stack_a_reused_buffer_and_changing_sizes():
    def reusing(buffer):
        for frame in FRAMES:
            buffer[...] = frame
            yield buffer

    chain, mixed = opened(), [noise((5 + 90 * n, 700)) for n in (9, 0, 3, 9, 1, 2)]
    check(chain.map(np.stack(FRAMES)), FRAMES)
    check(chain.map(reusing(FRAMES[0].copy())), FRAMES)
    check(chain.map(mixed), mixed)
    assert list(chain.map([])) == []


def test_the_header_follows_the_results_of_map():
    chain = opened()
    assert [chain.header["frame"] for _ in chain.map(FRAMES)] == list(range(len(FRAMES)))


def test_map_gives_the_earlier_results_before_an_error():
    results = []
    with pytest.raises(ValueError, match="float64"):
        results.extend(opened().map([*FRAMES[:6], np.zeros((4, 4)), FRAMES[6]]))
    check(results, FRAMES[:6])


def test_an_unfinished_map_leaves_the_chain_usable_and_loses_nothing():
    chain = opened()
    next(chain.map(FRAMES))
    waiting = chain.map(FRAMES)
    first = next(waiting)
    check([chain(FRAMES[7]), *chain.map(FRAMES)], [FRAMES[7], *FRAMES])
    second = next(waiting)
    chain.reset()
    check([first, second, *waiting], FRAMES)


@pytest.mark.parametrize("call", ["rim_chain_submit", "rim_chain_collect"])
def test_ctrl_c_just_after_a_call_never_mixes_results_up(call, monkeypatch):
    def interrupted(*arguments):
        real(*arguments)
        raise KeyboardInterrupt

    chain, real = opened(), getattr(_engine.load(), call)
    results = chain.map(FRAMES)
    next(results)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_engine.load(), call, interrupted)
        next(results)
    check(chain.map(FRAMES), FRAMES)


def test_a_measuring_chain_gives_a_table_for_each_frame():
    chain = opened("stats pixel=3um")
    tables = [chain(FRAMES[0]), *chain.map(FRAMES[1:])]
    assert np.concatenate(tables)["sum"].tolist() == [frame.sum() for frame in FRAMES]
    assert (chain.header["unit"], tuple(chain.header["columns"])) == ("um", tables[0].dtype.names)


def test_a_table_may_have_no_rows():
    spots = opened("spots level=9")(np.zeros((4, 4), "uint16"))
    assert (spots.dtype.names[:2], spots.shape) == (("x", "y"), (0,))


def test_an_average_gives_none_until_its_group_is_complete():
    chain, expected = opened("average frames=4"), across_frames.average(FRAMES, 4)
    assert_array_equal(list(chain.map(FRAMES)), expected)
    assert (chain.header["frames"], chain.header["first_frame"]) == (4, 4)
    chain.reset()
    assert [chain(frame) for frame in FRAMES[:3]] == [None] * 3
    assert_array_equal(chain(FRAMES[3]), expected[0])


def test_a_change_drops_the_state_even_if_it_is_undone_before_the_next_frame():
    chain = opened("average frames=4")
    assert chain(FRAMES[7]) is None
    chain.set("copy")
    chain.set("average frames=4")
    assert_array_equal(list(chain.map(FRAMES)), across_frames.average(FRAMES, 4))


def test_a_long_running_mean_does_not_stall_near_60000():
    chain = opened("smooth frames=10000 type=float32")
    images = (np.full((1, 1), 60000 + 10 * (i >= 3000), "uint16") for i in range(6000))
    assert list(chain.map(images))[-1].item() == pytest.approx(60005, abs=0.01)


def pinned_count(arrays):
    """Lent results are in mappings that the library has marked for huge pages."""
    spans = []
    for line in Path("/proc/self/smaps").read_text().splitlines():
        if "-" in (first := line.split()[0]):
            span = range(*(int(end, 16) for end in first.split("-")))
        elif first == "VmFlags:" and "hg" in line.split():
            spans.append(span)
    return sum(any(array.ctypes.data in span for span in spans) for array in arrays)


def test_results_outlive_the_chain_and_only_some_stay_pinned():
    gc.collect()
    for _ in range(2):
        results = list(opened().map(FRAMES * 5))
        gc.collect()
        results[0][...] = 0
        check(results[1:], (FRAMES * 5)[1:])
        if Path("/sys/kernel/mm/transparent_hugepage").exists():
            assert pinned_count(results) in (32, 33)  # numpy may have marked a part of the heap
        del results


@pytest.mark.parametrize("shared", [False, True])
def test_threads_get_their_own_results(shared):
    def work(number):
        chain = one if shared else opened()
        frames = [noise((800 if n == 3 else 40, 700 + number), seed=n) for n in range(12)]
        check([*chain.map(frames), *map(chain, frames)], frames * 2)

    one = opened()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_other_threads_run_during_a_call():
    def note():
        go.wait()
        seen.append(True)

    chain, image, go, seen = opened(), noise((2000, 2000)), threading.Event(), []
    chain(image)
    thread, interval = threading.Thread(target=note), sys.getswitchinterval()
    thread.start()
    sys.setswitchinterval(1000)  # so that only a release of the GIL lets the thread run
    try:
        go.set()
        assert any(chain(image) is not None and seen for _ in range(100))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.skipif(not Path("/usr/share/i18n/locales/de_DE").exists(), reason="it needs locales")
def test_a_language_with_decimal_commas_changes_nothing(tmp_path, monkeypatch):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de"], check=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    text = "gaussian sigma=1.5"
    expected = opened(text)(FRAMES[0])
    locale.setlocale(locale.LC_NUMERIC, "de")
    try:
        same(opened(text)(FRAMES[0]), expected)
        assert locale.str(1.5) == "1,5"
    finally:
        locale.setlocale(locale.LC_NUMERIC, "C")


def test_the_c_calls_refuse_a_wrong_order_and_keep_a_frames_facts():
    library, chain, result = _engine.load(), opened(), ctypes.c_void_p()
    handle, error, image = chain._handle.pointer, _engine.ErrorText(), FRAMES[0]
    frame = _engine.FrameLayout(300, 200, dtype=b"uint16", meta=b"[7]", number=9, has_number=True)
    pixels = ctypes.byref(frame), ctypes.c_void_p(image.ctypes.data), ctypes.c_size_t(image.nbytes)

    def refused(code, message):
        return code == _engine.RIM_INVALID and message in error.value

    assert refused(library.rim_chain_collect(handle, result, error), b"no frame is pending")
    assert [library.rim_chain_submit(handle, *pixels, None) for _ in range(4)] == [0] * 4
    assert refused(library.rim_chain_submit(handle, *pixels, error), b"collect one first")
    run = handle, *pixels, ctypes.byref(result), error
    assert refused(library.rim_chain_run(*run), b"collect them first")
    assert library.rim_chain_reset(handle, None) == 0 and library.rim_chain_pending(handle) == 0
    assert library.rim_chain_run(*run) == 0
    made = _engine.Result.from_address(result.value)
    assert (made.frame.number, made.frame.meta) == (9, b"[7]")
    assert (made.chain, made.unit, bool(made.columns)) == (EDGES.encode(), b"", False)
    assert ctypes.string_at(made.pixels, made.size) == oracle.apply(EDGES, image).tobytes()
    library.rim_chain_result_release(result)
