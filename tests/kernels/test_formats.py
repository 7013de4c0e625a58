"""Camera formats, unpacked inside the first pass."""

from itertools import product

import numpy as np
import oracle
import pytest
from cases import frame, seeded, shapes, share

MOSAICS = ["RG", "GR", "GB", "BG"]
FORMATS = [
    *(f"Mono{kind}" for kind in ["8", "10", "12", "14", "16", "10p", "12p", "12Packed"]),
    *["RGB8", "BGR8", "RGBa8", "BGRa8", "RGB16"],
    *(
        f"Bayer{m}{kind}"
        for m, kind in product(MOSAICS, ["8", "10", "12", "16", "12p", "12Packed"])
    ),
]


def depth_of(name):
    return int("".join(filter(str.isdigit, name)))


def values_for(rng, name, shape):
    channels = (3,) * name.startswith(("RGB", "BGR"))
    return rng.integers(
        0, 1 << depth_of(name), shape + channels, "u1" if depth_of(name) == 8 else "u2"
    )


def encode(name, values):
    """The bytes of a run of pixels."""
    if name.endswith("Packed"):
        a, b = np.append(values.ravel(), [0] * (values.size % 2)).astype(int).reshape(-1, 2).T
        triples = np.stack([a >> 4, a & 15 | (b & 15) << 4, b >> 4], 1)
        return triples.astype("u1").tobytes()[: (values.size * 3 + 1) // 2]
    if name.endswith("p"):
        bits = values.reshape(-1, 1) >> np.arange(depth_of(name)) & 1
        return np.packbits(bits, bitorder="little").tobytes()
    if name.startswith("BGR"):
        values = values[..., ::-1]
    if name.endswith("a8"):
        values = np.concatenate([values, ~values[..., :1]], -1)
    return values.tobytes()


def run(rig, chain, name, values, padding=0, **request):
    header = {"shape": values.shape[:2], "dtype": None, "format": name}
    data = encode(name, values)
    if padding:
        data = b"".join(encode(name, row) + b"\xff" * padding for row in values)
        header["stride"] = len(data) // len(values)
    return rig.run(chain, np.frombuffer(data, "u1"), header, **request)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Mono10p", [0x1AB, 0x3F3]), ("Mono12p", [0xDAB, 0xEFC]), ("Mono12Packed", [0xABD, 0xEFC])],
)
def test_known_bytes(rig, name, expected):
    data = np.array([0xAB, 0xCD, 0xEF], "u1")
    assert rig.run(
        "copy", data, {"shape": [1, 2], "dtype": None, "format": name}
    ).image.tolist() == [expected]


@pytest.mark.parametrize("name", FORMATS)
def test_copy_unpacks(rig, name):
    rng = seeded(name)
    for shape, padding in product(shapes(rng), [0, 6]):
        values = values_for(rng, name, shape)
        np.testing.assert_array_equal(run(rig, "copy", name, values, padding).image, values)


@pytest.mark.parametrize(
    ("name", "schedule"),
    [
        ("Mono12p", "default"),
        ("BayerRG8", "default"),
        *share([*product(FORMATS, ["default", "tiled", "local"])], 14),
    ],
)
def test_unpacking_fuses_with_a_chain(rig, name, schedule):
    rng, chain = seeded(name), "gray | median | sobel norm=l1"
    mosaic = name[5:7] if name.startswith("Bayer") else None
    for shape, padding in product(shapes(rng, 3), [0, 2]):
        values = values_for(rng, name, shape)
        result = run(rig, chain, name, values, padding, schedule=schedule).image
        np.testing.assert_array_equal(result, oracle.apply(chain, values, mosaic=mosaic))


@pytest.mark.parametrize("dtype", [">u2", ">i2", ">u4", ">i4", ">f4"])
def test_big_endian(rig, dtype):
    values = frame(seeded(dtype), (21, 68), np.dtype(dtype).name)
    np.testing.assert_array_equal(rig.run("copy", values.astype(dtype)).image, values)


@pytest.mark.parametrize("name", ["BayerRG8", "BayerGR16", "BayerGB8", "BayerBG12p"])
def test_debayer(rig, name):
    rng = seeded(name)
    for shape in shapes(rng, 3):
        values = values_for(rng, name, shape)
        oracle.check("debayer", values, run(rig, "debayer", name, values).image, mosaic=name[5:7])


def test_despeckle_keeps_to_each_colour(rig):
    rng, stage = seeded(), "despeckle threshold=40"
    for shape in shapes(rng):
        values = values_for(rng, "BayerGR8", shape)
        result = run(rig, stage, "BayerGR8", values)
        oracle.check(stage, values, result.image, mosaic="GR")
        assert result.header["format"] == "BayerGR8"


@pytest.mark.parametrize(
    ("x", "y", "mosaic"), [(1, 0, "GR"), (0, 1, "GB"), (3, 1, "BG"), (2, 2, "RG")]
)
def test_crop_keeps_the_colours_right(rig, x, y, mosaic):
    values = values_for(seeded(), "BayerRG8", (20, 30))
    result = run(rig, f"crop x={x} y={y} width=9 height=8", "BayerRG8", values)
    np.testing.assert_array_equal(result.image, values[y : y + 8, x : x + 9])
    assert result.header["format"] == f"Bayer{mosaic}8"


def test_a_format_stays_while_the_range_does(rig):
    values = values_for(seeded(), "Mono12p", (8, 8))
    assert run(rig, "median", "Mono12p", values).header["format"] == "Mono12"
    assert run(rig, "sobel", "Mono12p", values).header["format"] == "Mono16"
