"""Camera formats, unpacked inside the first pass."""

from itertools import product

import cv2
import numpy as np
import oracle
import pytest
from cases import frame, schedules, seeded, shapes, share
from kernel_bench import Refused

DEPTHS = ["8", "10", "12", "14", "16"]
KINDS = [*DEPTHS, "10p", "12p", "14p", "10Packed", "12Packed"]
FORMATS = [
    *map("".join, product(["Mono", "BayerRG", "BayerGR", "BayerGB", "BayerBG"], KINDS)),
    *map("".join, product(["RGB", "BGR", "RGBa", "BGRa"], DEPTHS)),
]
YUV = ["YUV422_8", "YUV422_8_UYVY"]


def depth_of(name):
    return int("".join(filter(str.isdigit, name)))


def values_for(rng, name, shape):
    channels = (3,) * name.startswith(("RGB", "BGR"))
    return rng.integers(
        0, 1 << depth_of(name), shape + channels, "u1" if depth_of(name) == 8 else "u2"
    )


def encode(name, values):
    """The bytes of a run of pixels."""
    if name in YUV:  # the values are the luma, and U and V in turn
        return (values[..., ::-1] if name.endswith("UYVY") else values).tobytes()
    if name.endswith("Packed"):
        a, b = np.append(values.ravel(), [0] * (values.size % 2)).astype(int).reshape(-1, 2).T
        low = depth_of(name) - 8
        mask = (1 << low) - 1
        triples = np.stack([a >> low, a & mask | (b & mask) << 4, b >> low], 1)
        return triples.astype("u1").tobytes()[: (values.size * 3 + 1) // 2]
    if name.endswith("p"):
        bits = values.reshape(-1, 1) >> np.arange(depth_of(name)) & 1
        return np.packbits(bits, bitorder="little").tobytes()
    if name.startswith("BGR"):
        values = values[..., ::-1]
    if name.startswith(("RGBa", "BGRa")):
        values = np.concatenate([values, ~values[..., :1]], -1)
    return values.tobytes()


def run(bench, chain, name, values, padding=0, **request):
    header = {"shape": values.shape[:2], "dtype": None, "format": name}
    data = encode(name, values)
    if padding:
        data = b"".join(encode(name, row) + b"\xff" * padding for row in values)
        header["stride"] = len(data) // len(values)
    return bench.run(chain, np.frombuffer(data, "u1"), header, **request)


def yuv_values(rng, shape):
    return rng.integers(0, 256, (shape[0], shape[1] + shape[1] % 2, 2), "u1")


def yuv_planes(values):
    """Y, U and V for each pixel."""
    return [values[..., 0], *(values[:, first::2, 1].repeat(2, 1) for first in (0, 1))]


def rgb_of_yuv(values):
    y, u, v = (plane.astype(int) for plane in yuv_planes(values))
    weights = np.rint(65536 * np.array([[0, -0.34414, 1.772], [1.402, -0.71414, 0]])).astype(int)
    chroma = np.stack([u - 128, v - 128], -1) @ weights
    return (y[..., None] + (chroma + 32768 >> 16)).clip(0, 255).astype("u1")


def run_bytes(bench, name, text, shape, chain="copy"):
    data = np.frombuffer(bytes.fromhex(text), "u1")
    return bench.run(chain, data, {"shape": shape, "dtype": None, "format": name})


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Mono10p", "AB CD EF", [0x1AB, 0x3F3]),
        ("Mono12p", "AB CD EF", [0xDAB, 0xEFC]),
        ("Mono14p", "AB CD EF 01 23 45 67", [0x0DAB, 0x07BF, 0x1230, 0x19D1]),
        ("Mono10Packed", "AB DE EF", [0x2AE, 0x3BD]),
        ("Mono12Packed", "AB CD EF", [0xABD, 0xEFC]),
        ("BayerGB10p", "FF 03 00 00 00", [1023, 0, 0, 0]),
        ("YUV422_8", "4C 55 00 FF", [[254, 0, 0], [178, 0, 0]]),
        ("YUV422_8_UYVY", "80 00 80 FF", [[0, 0, 0], [255, 255, 255]]),
    ],
)
def test_known_bytes(bench, name, text, expected):
    assert run_bytes(bench, name, text, [1, len(expected)]).image.tolist() == [expected]


@pytest.mark.parametrize(
    ("name", "usual", "size"),
    [
        *((f"{order}8Packed", f"{order}8", 6) for order in ["RGB", "BGR"]),
        *((f"{order}A8Packed", f"{order}a8", 8) for order in ["RGB", "BGR"]),
        *((f"{n}Packed", n, 12) for n in ["RGB10", "RGB12", "RGB16", "BGR10", "BGR12"]),
        ("YUV422_YUYV_Packed", "YUV422_8", 4),
        ("YCbCr422_8", "YUV422_8", 4),
        ("YUV422Packed", "YUV422_8_UYVY", 4),
        ("YCbCr422_8_CbYCrY", "YUV422_8_UYVY", 4),
    ],
)
def test_another_name_means_the_same_format(bench, name, usual, size):
    text = "7001A002500390004001C002"[: 2 * size]
    one, other = (run_bytes(bench, each, text, [1, 2]) for each in (name, usual))
    np.testing.assert_array_equal(one.image, other.image)
    assert one.header["format"] == other.header["format"]


@pytest.mark.parametrize(
    "name",
    [
        *["Mono12pmsb", "Mono14Packed", "Mono13", "Mono8s", "Mono4p", "Mono1", "Mono112p", "Mono"],
        *["BayerRG", "BayerRG4p", "BayerRGB8", "Bayer8", "BayerRG14Packed"],
        *["RGB10p", "RGB12p", "RGB10V1Packed", "RGB8_Planar", "ARGB8"],
        *["YUV411_8_UYYVYY", "YUV422", "YUV444Packed", "YCbCr601_422_8", "YCbCr422_10"],
    ],
)
def test_a_format_with_another_layout_is_never_suggested(bench, name):
    with pytest.raises(Refused, match=f'unknown format "{name}"; have the camera send'):
        run_bytes(bench, name, "00", [1, 1])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("Mnoo12p", "Mono12p"), ("Mono 12 Packed", "Mono12Packed"), ("bayr_gb10p", "BayerGB10p")],
)
def test_a_misspelling_that_leaves_the_layout_clear_is_corrected(bench, typed, meant):
    with pytest.raises(Refused, match=f'did you mean "{meant}"'):
        run_bytes(bench, typed, "00", [1, 1])


@pytest.mark.parametrize("name", ["Mono14p", "Mono10Packed"])
@pytest.mark.parametrize(
    "chain", ["crop x=1 y=1 width=131 height=19 | median", *share(["bin", "bin factor=3"], 99)]
)
def test_packed_pixels_are_exact_on_every_schedule(bench, name, chain):
    rng = seeded(name)
    for schedule, shape in product(["direct", *schedules(bench)], [(37, 264), (21, 135)]):
        values = values_for(rng, name, shape)
        result = run(bench, chain, name, values, schedule=schedule).image
        np.testing.assert_array_equal(result, oracle.apply(chain, values))


@pytest.mark.parametrize(
    ("name", "chain"),
    [
        ("YUV422_8", "crop x=1 y=1 width=131 height=19 | median"),
        ("YUV422_8_UYVY", "crop x=1 y=1 width=131 height=19 | gray | median"),
        *share([*product(YUV, ["median", "gray | median", "bin", "bin factor=3 | gray"])], 99),
    ],
)
def test_yuv_is_exact_on_every_schedule(bench, name, chain):
    rng = seeded(name)
    cases = [((37, 264), 0), ((21, 134), 3)]
    for schedule, (shape, padding) in product(["direct", *schedules(bench)], cases):
        values = yuv_values(rng, shape)
        result = run(bench, chain, name, values, padding, schedule=schedule).image
        source = values[..., 0] if "gray | " in chain else rgb_of_yuv(values)
        np.testing.assert_array_equal(result, oracle.apply(chain, np.ascontiguousarray(source)))


@pytest.mark.parametrize("chain", ["flip", "rotate degrees=270"])
def test_packed_pixels_can_be_turned(bench, chain):
    values = values_for(seeded(), "Mono12p", (21, 135))
    result = run(bench, chain, "Mono12p", values).image
    np.testing.assert_array_equal(result, oracle.apply(chain, values))


def test_gray_after_a_flip_is_still_the_luma(bench):
    values = yuv_values(seeded(), (21, 134))
    result = run(bench, "flip | gray", "YUV422_8", values, 3).image
    np.testing.assert_array_equal(result, values[:, ::-1, 0])


@pytest.mark.parametrize("name", YUV)
def test_yuv_has_full_range_and_gray_gives_its_luma(bench, name):
    rng = seeded(name)
    for shape in shapes(rng):
        values = yuv_values(rng, shape)
        y, u, v = yuv_planes(values)
        colour = run(bench, "copy", name, values).image
        np.testing.assert_array_equal(colour, rgb_of_yuv(values))
        opencv = cv2.cvtColor(np.stack([y, v, u], -1), cv2.COLOR_YCrCb2RGB)
        np.testing.assert_allclose(colour, opencv.astype(int), atol=1)
        np.testing.assert_array_equal(run(bench, "gray", name, values).image, y)


def test_yuv_may_come_as_two_channels_and_needs_an_even_width(bench):
    assert run_bytes(bench, "YUV422_8", "01 80 02 80", [1, 2, 2], "gray").image.tolist() == [[1, 2]]
    with pytest.raises(Refused, match=r"3 pixels wide.*even width"):
        run_bytes(bench, "YUV422_8", "00" * 6, [1, 3])


@pytest.mark.parametrize("name", FORMATS)
def test_copy_unpacks(bench, name):
    rng = seeded(name)
    for shape, padding in product(shapes(rng), [0, 6]):
        values = values_for(rng, name, shape)
        np.testing.assert_array_equal(run(bench, "copy", name, values, padding).image, values)


@pytest.mark.parametrize(
    ("name", "schedule"),
    [
        ("Mono12p", "default"),
        ("BayerRG8", "default"),
        *share([*product(FORMATS, ["default", "tiled", "local"])], 14),
    ],
)
def test_unpacking_fuses_with_a_chain(bench, name, schedule):
    rng, chain = seeded(name), "gray | median | sobel norm=l1"
    mosaic = name[5:7] if name.startswith("Bayer") else None
    for shape, padding in product(shapes(rng, 3), [0, 2]):
        values = values_for(rng, name, shape)
        result = run(bench, chain, name, values, padding, schedule=schedule).image
        np.testing.assert_array_equal(result, oracle.apply(chain, values, mosaic=mosaic))


@pytest.mark.parametrize(
    ("name", "chain", "schedule"),
    [
        ("BGR16", "gray | crop x=3 y=1 width=100 height=5", "default"),
        ("BGR8", "gray | crop x=4 y=1 width=100 height=5", "tiled"),
        ("RGBa8", "gray", "tiled"),
    ],
)
def test_gray_weighs_the_samples_where_they_lie(bench, name, chain, schedule):
    values = values_for(seeded(name), name, (7, 132))
    result = run(bench, chain, name, values, schedule=schedule).image
    np.testing.assert_array_equal(result, oracle.apply(chain, values))


@pytest.mark.parametrize("dtype", [">u2", ">i2", ">u4", ">i4", ">f4"])
def test_big_endian(bench, dtype):
    values = frame(seeded(dtype), (21, 68), np.dtype(dtype).name)
    np.testing.assert_array_equal(bench.run("copy", values.astype(dtype)).image, values)


@pytest.mark.parametrize("name", ["BayerRG8", "BayerGR16", "BayerGB8", "BayerBG12p"])
def test_debayer(bench, name):
    rng = seeded(name)
    for shape in shapes(rng, 3):
        values = values_for(rng, name, shape)
        oracle.check("debayer", values, run(bench, "debayer", name, values).image, mosaic=name[5:7])


def test_despeckle_keeps_to_each_colour(bench):
    rng, stage = seeded(), "despeckle threshold=40"
    for shape in shapes(rng):
        values = values_for(rng, "BayerGR8", shape)
        result = run(bench, stage, "BayerGR8", values)
        oracle.check(stage, values, result.image, mosaic="GR")
        assert result.header["format"] == "BayerGR8"


@pytest.mark.parametrize(
    ("x", "y", "mosaic"), [(1, 0, "GR"), (0, 1, "GB"), (3, 1, "BG"), (2, 2, "RG")]
)
def test_crop_keeps_the_colours_right(bench, x, y, mosaic):
    values = values_for(seeded(), "BayerRG8", (20, 30))
    result = run(bench, f"crop x={x} y={y} width=9 height=8", "BayerRG8", values)
    np.testing.assert_array_equal(result.image, values[y : y + 8, x : x + 9])
    assert result.header["format"] == f"Bayer{mosaic}8"


def test_a_format_stays_while_the_range_does(bench):
    values = values_for(seeded(), "Mono12p", (8, 8))
    assert run(bench, "median", "Mono12p", values).header["format"] == "Mono12"
    assert run(bench, "sobel", "Mono12p", values).header["format"] == "Mono16"
