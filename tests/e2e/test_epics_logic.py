"""The parts of rimlight-epics that need no EPICS library. tests/lab has the rest."""

import os
import subprocess
import sys

import numpy as np
import pytest
import rimlight
from harness import TESTS, TIMEOUT, noise
from hosts import needs_root
from rimlight.epics._chain_text import LiveOption, edit_text, expected_header, live_options
from rimlight.epics._ntndarray import decode

OPTION = LiveOption("canny", 2, "high", "98%", True)


def python(script, *arguments):
    """Runs a script for which the EPICS libraries are missing, even if they are installed."""
    script = f"import sys; sys.modules.update(p4p=None, caproto=None); {script}"
    env = os.environ | {"PYTHONPATH": str(TESTS.parent / "client/python")}
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT)


def bridge(tmp_path, *arguments):
    script = "from rimlight.epics._main import main; sys.exit(main())"
    return python(script, "--at", f"ipc://{tmp_path}/serve", *arguments)


def test_the_package_imports_without_epics():
    assert python("import rimlight; assert 'rimlight.epics' not in sys.modules").returncode == 0


def test_without_the_extra_it_says_what_to_install(tmp_path):
    done = bridge(tmp_path)
    assert done.returncode == 2 and "[epics]" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["cam1"], "'cam1' is not a topic; write STREAM/OUTPUT"),
        (["cam 1/main"], "is not a topic"),
        (["--prefix", "a.b"], "'a.b' is not the start of a variable's name"),
        (["--stale", "0"], "'0' is not a time"),
        (["--stale", "nan"], "'nan' is not a time"),
        (["--stale", "soon"], "'soon' is not a time"),
        (["--late", "-1"], "'-1' is not a time"),
        (["--input", "13SIM1:Pva1:Image"], "write STREAM=VARIABLE"),
        (["--input", "a=b", "--input", "a=c"], "the stream a has two inputs"),
        (["--at", "nowhere"], "nowhere"),
        (["--at", "ipc:///none?key=absent.key&server=absent.pub"], "absent."),
        (["--writ"], "--writ"),
    ],
)
def test_a_bad_argument_is_named(tmp_path, arguments, words):
    done = bridge(tmp_path, *arguments)
    assert done.returncode == 2 and words in done.stderr.splitlines()[-1]


@needs_root
def test_the_epics_tests_refuse_a_network_with_more_than_loopback():
    setup = 'ip link add one type veth peer name two && exec "$@"'
    command = ["unshare", "-n", "sh", "-c", setup, "sh", sys.executable, "-m", "pytest"]
    command += ["-p", "no:cacheprovider", "--collect-only", TESTS / "lab/test_epics_input.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode != 0 and "EPICS must not run" in done.stdout + done.stderr


def test_live_options_have_the_chains_values_or_the_defaults(start):
    daemon = start("--chain", "gaussian sigma=1|SOBEL  Scale = 2 | sobel|windows list=1, 2,3,4")
    chain = daemon.status()["outputs"][0]["chain"]
    assert list(live_options(chain, rimlight.stages(daemon.serve)))[:4] == [
        ("sobel", 1, "scale", "2", True),
        ("sobel", 2, "scale", "1", True),
        ("windows", 1, "list", "1,2,3,4", False),
        ("windows", 1, "grid", "none", False),
    ]


@pytest.mark.parametrize(
    "chain", ["copy", "stats", "sobel | BEAM Pixel=3.45µm", "spots level=9 pixel=1e-3em"]
)
def test_the_expected_columns_and_unit_are_those_of_the_result(start, chain):
    daemon = start("--chain", chain)
    with (
        rimlight.Subscriber(daemon.serve, "cam1/main") as frames,
        rimlight.Producer(daemon.serve, "cam1") as producer,
    ):
        producer.send(noise((32, 32)))
        header = frames.read(TIMEOUT).header
    expected = expected_header(
        daemon.status()["outputs"][0]["chain"], rimlight.stages(daemon.serve)
    )
    assert expected == {key: header[key] for key in ("columns", "unit") if key in header}


@pytest.mark.parametrize(
    ("value", "text"), [(4.0, "4"), (0.1, "0.1"), (1e30, "1e+30"), (" 99% ", "99%"), ("2µm", "2µm")]
)
def test_an_edit_has_the_exact_value(value, text):
    assert edit_text(OPTION, value) == f"canny:2.high={text}"


@pytest.mark.parametrize(
    "text",
    ["", "1|flip", "1 a.b=2", "1\tx", "1\0x", "1=2", "../a", pytest.param("µ" * 40_000, id="long")],
)
def test_an_edit_refuses_anything_but_one_value(text):
    with pytest.raises(rimlight.Error, match="is not one value"):
        edit_text(OPTION, text)


def fields(array, seconds=1_700_000_000, **attributes):
    stamp = {"secondsPastEpoch": seconds, "nanoseconds": 0}
    return {
        **{"value": array.ravel(), "uniqueId": 1, "timeStamp": stamp, "dataTimeStamp": stamp},
        "codec": {"name": "", "parameters": None},
        "dimension": [{"size": size} for size in reversed(array.shape)],
        "attribute": [{"name": name, "value": value} for name, value in attributes.items()],
    }


@pytest.mark.parametrize(("mode", "axes"), [(2, (0, 1, 2)), (3, (0, 2, 1)), (4, (2, 0, 1))])
def test_each_rgb_layout_becomes_rows_of_pixels(mode, axes):
    image = noise((3, 3, 3))
    assert np.array_equal(decode(fields(image.transpose(axes), ColorMode=mode), {}, 99)[0], image)


@pytest.mark.parametrize(("pattern", "name"), list(enumerate(["RG", "GB", "GR", "BG"])))
def test_a_bayer_pattern_has_its_genicam_name(pattern, name):
    given = fields(noise((2, 2), "uint8"), ColorMode=1, BayerPattern=pattern)
    assert decode(given, {}, 99)[1]["format"] == f"Bayer{name}8"


@pytest.mark.parametrize(("given", "sent"), [("int8", "int16"), ("float64", "float32")])
def test_a_type_that_the_daemon_lacks_is_converted_and_one_dimension_is_one_row(given, sent):
    image, _ = decode(fields(np.array([-3, 5], given)), {}, 99)
    assert image.dtype == sent and image.tolist() == [[-3, 5]]


@pytest.mark.parametrize("seconds", [0, 631_152_000])
def test_a_time_that_was_never_set_is_left_to_the_daemon(seconds):
    assert decode(fields(noise((2, 2)), seconds), {}, 99)[1]["time_ns"] is None


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (fields(noise((2, 2)), ColorMode=5), "YUV444"),
        (fields(noise((2, 2)), ColorMode="red"), "ColorMode red"),
        (fields(noise((2, 2)), ColorMode=1), "BayerPattern None"),
        (fields(noise((2, 4, 5))), r"\[5, 4, 2\] do not fit the ColorMode Mono"),
        (fields(noise((2, 4, 5)), ColorMode=2), "do not fit the ColorMode RGB1"),
        (fields(noise((0, 2))), "empty"),
        (fields(noise((2, 2))) | {"value": noise(3)}, "need 4 values, not 3"),
        (fields(noise((2, 2))) | {"codec": {"name": "lz4", "parameters": None}}, "parameters"),
        (fields(noise((9, 9))) | {"codec": {"name": "lz4", "parameters": 6}}, "162 bytes exceed"),
    ],
)
def test_a_frame_that_cannot_be_read_is_refused_with_the_reason(given, words):
    with pytest.raises(ValueError, match=words):
        decode(given, {"lz4": None}, 99)
