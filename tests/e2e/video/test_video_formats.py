"""rimlight video: the pixel formats that it sends as they come, and those that it converts."""

import re

import cv2
import numpy as np
import pytest
from commands import assert_same
from harness import noise
from videos import arrays, assert_near, buffers, ramps, whole


def test_gray_bayer_and_rgb_are_sent_as_they_come_with_their_padding(video, tmp_path):
    rgb, bgr = np.s_[..., :3], np.s_[..., 2::-1]
    cases = [
        ("x-raw,format=GRAY8", "u1", 1, ..., "Mono8"),
        ("x-raw,format=GRAY16_LE", "<u2", 1, ..., "Mono16"),
        ("x-raw,format=GRAY16_BE", ">u2", 1, ..., "Mono16"),
        ("x-raw,format=RGB", "u1", 3, rgb, "RGB8"),
        ("x-raw,format=BGR", "u1", 3, bgr, "BGR8"),
        ("x-raw,format=RGBA", "u1", 4, rgb, "RGBa8"),
        ("x-raw,format=BGRx", "u1", 4, bgr, "BGRa8"),
        ("x-raw,format=BGRA64_BE", ">u2", 4, bgr, "BGRa16"),
        ("x-bayer,format=rggb", "u1", 1, ..., "BayerRG8"),
        ("x-bayer,format=grbg", "u1", 1, ..., "BayerGR8"),
        ("x-bayer,format=gbrg", "u1", 1, ..., "BayerGB8"),
        ("x-bayer,format=bggr16be", ">u2", 1, ..., "BayerBG16"),
    ]
    sources = []
    for number, (caps, dtype, channels, to_rgb, name) in enumerate(cases):
        pixels = noise((2, 6, 7, channels), np.dtype(dtype).name).squeeze()
        rows = pixels.astype(dtype).reshape(2, 6, -1).view("u1")
        padded = np.pad(rows, [(0, 0), (0, 0), (0, -rows.shape[2] % 4)])
        pipeline = buffers(tmp_path / str(number), padded, f"video/{caps},width=7,height=6")
        sources.append((video(pipeline), pixels[to_rgb], name))
    for source, expected, name in sources:
        frames = whole(source, 2)
        assert_same(arrays(frames), expected)
        assert f"sent as {name}\n" in source.log
        assert expected.ndim == 4 or frames[0].header["format"] == name


@pytest.mark.parametrize(
    ("name", "code", "colorimetry", "warning"),
    [("YUY2", 0, "1:4:0:0", ""), ("UYVY", 1, "bt601", "black is 16")],
)
def test_422_is_sent_as_it_comes_and_a_limited_range_is_named(
    video, tmp_path, name, code, colorimetry, warning
):
    data = noise((2, 6, 8, 2), "uint8")
    caps = f"video/x-raw,format={name},width=8,height=6,colorimetry={colorimetry}"
    source = video(buffers(tmp_path / "raw", data, caps))
    luma, chroma = data[..., code], data[..., 1 - code]
    planes = np.stack([luma, chroma[..., 1::2].repeat(2, -1), chroma[..., ::2].repeat(2, -1)], -1)
    expected = [cv2.cvtColor(image, cv2.COLOR_YCrCb2RGB) for image in planes]
    assert_near(arrays(whole(source, 2)), expected, 1)
    assert warning in source.log and ("not full-range" in source.log) == bool(warning)


@pytest.mark.parametrize(("name", "channels"), [("gray8", 1), ("xrgb", 4)])
def test_a_buffers_own_stride_and_offset_are_used(video, tmp_path, name, channels):
    data = noise((3, 7, 16, channels), "uint8")
    data.tofile(tmp_path / "raw")
    row = 16 * channels
    source = video(
        f"filesrc location={tmp_path}/raw ! rawvideoparse format={name} width=5 height=6 "
        f"plane-strides=<{row}> plane-offsets=<{row}> frame-size={7 * row}"
    )
    assert_same(arrays(whole(source, 3)), data[:, 1:, :5, -3:].squeeze())


def test_a_mosaic_may_have_any_padding_or_none(video, tmp_path):
    for stride in 7, 16:
        data = noise((2, 6, stride), "uint8")
        caps = "video/x-bayer,format=rggb,width=7,height=6"
        assert_same(arrays(whole(video(buffers(tmp_path / "raw", data, caps)), 2)), data[..., :7])


def test_other_formats_are_converted_with_their_colour_and_depth(video, tmp_path):
    def converted(frame, caps, name):
        source = video(buffers(tmp_path / "raw", [frame], f"video/x-raw,{caps}"))
        [result] = arrays(whole(source, 1))
        assert f"converted to {name}\n" in source.log
        return result

    i420 = cv2.cvtColor(ramps(1)[0], cv2.COLOR_RGB2YUV_I420)
    result = converted(i420, "format=I420,width=64,height=48,colorimetry=bt601", "RGB8")
    assert_near(result, cv2.cvtColor(i420, cv2.COLOR_YUV2RGB_I420), 6)

    gbr = noise((3, 6, 8)) >> 4
    result = converted(gbr, "format=GBR_12LE,width=8,height=6", "RGBa16")
    assert_same([result >> 4], [np.stack([gbr[2], gbr[0], gbr[1]], -1)])

    gray = noise((6, 4, 3)) >> 6
    words = (gray.astype("<u4") << [0, 10, 20]).sum(-1).astype("<u4")
    result = converted(words, "format=GRAY10_LE32,width=12,height=6", "Mono16")
    assert_same([result >> 6], [gray.reshape(6, 12)])

    odd = np.tile(np.uint8([81, 90, 81, 240]), (6, 4))  # red
    result = converted(odd, "format=YUY2,width=7,height=6,colorimetry=bt601", "RGB8")
    assert_near(result, np.tile([255, 0, 0], (6, 7, 1)), 3)


def test_jpeg_frames_are_decoded_and_may_change_their_size(video, tmp_path):
    expected = []
    for number, image in enumerate([*ramps(2), *ramps(2, 32, 48)]):
        cv2.imwrite(path := f"{tmp_path}/{number}.jpg", image[..., ::-1])
        expected.append(cv2.imread(path)[..., ::-1])
    source = video(f"multifilesrc location={tmp_path}/%d.jpg caps=image/jpeg,framerate=25/1")
    for result, image in zip(arrays(whole(source, 4)), expected, strict=True):
        assert_near(result, image, 6)
    assert re.findall(r"streaming (\w+)", source.log) == ["64x48", "48x32"]
