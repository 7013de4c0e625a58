"""The image files that the commands read."""

import os
import struct

import cv2
import numpy as np
import oracle
import tifffile
from commands import assert_same, read_by_opencv, sent_values
from harness import noise, run
from PIL import Image

CHAIN = "gray | median | sobel norm=l1"


def test_every_kind_of_tiff_gives_its_stored_values(start, tmp_path):
    daemon, gray, rgb = start("--chain", "copy"), noise((37, 45)), noise((37, 45, 3), "uint8")
    kinds = [
        *((gray.astype(dtype), {}) for dtype in ("u1", "u2", "i2", "u4", "i4", "f4")),
        (gray, {"byteorder": ">"}),
        (gray.astype("f4"), {"byteorder": ">", "compression": "zlib"}),
        (gray, {"compression": "zlib", "predictor": True, "rowsperstrip": 5}),
        (gray, {"tile": (16, 32)}),
        (gray, {"bigtiff": True}),
        (gray, {"photometric": "miniswhite"}),
        (rgb, {"tile": (16, 16)}),
        (noise((5, 7, 3)), {"photometric": "rgb"}),
    ]
    for number, (image, options) in enumerate(kinds):
        tifffile.imwrite(tmp_path / f"{number}.tif", image, **options)
    tifffile.imwrite(
        tmp_path / "98.tif", np.moveaxis(rgb, 2, 0), photometric="rgb", planarconfig="separate"
    )
    tifffile.imwrite(tmp_path / "99.TIFF", np.stack([gray, ~gray]))
    assert_same(sent_values(daemon, tmp_path), [*(image for image, _ in kinds), rgb, gray, ~gray])


def test_png_jpeg_pnm_and_bmp_give_their_stored_values(start, tmp_path):
    daemon, paths = start("--chain", "copy"), []
    for name, dtypes in {"png": "u1 u2", "pnm": "u1 u2", "bmp": "u1", "jpg": "u1"}.items():
        for dtype in dtypes.split():
            for shape in (13, 17), (13, 17, 3):
                paths.append(tmp_path / f"{len(paths)}.{name}")
                cv2.imwrite(str(paths[-1]), noise(shape, dtype))
    for name in "png", "bmp":
        paths.append(tmp_path / f"palette.{name}")
        Image.fromarray(noise((9, 11, 3), "uint8")).quantize(40).save(paths[-1])
    paths.append(tmp_path / "plain.pgm")
    paths[-1].write_bytes(b"P2\r\n# a comment\r\n2 1\r\n1000\r\n7 999")
    expected = [read_by_opencv(path)[0] for path in paths[:-1]] + [np.array([[7, 999]], "u2")]
    assert_same(sent_values(daemon, *paths), expected)


def write_stk(path, planes, **options):
    """As MetaMorph does: one directory, for the first plane, and the other planes behind that."""
    tag = (33629, "2I", len(planes), [1] * 2 * len(planes))
    tifffile.imwrite(path, planes[0], metadata=None, extratags=[tag], **options)
    with open(path, "ab") as file:
        file.write(planes[1:].tobytes())


def test_a_stack_with_one_directory_gives_every_frame(start, tmp_path):
    gray, rgb = noise((5, 11, 13)), noise((3, 11, 13, 3), "uint8")
    write_stk(tmp_path / "1.stk", gray, rowsperstrip=4)
    write_stk(tmp_path / "2.stk", rgb, photometric="rgb")
    tifffile.imwrite(tmp_path / "3.tif", gray, imagej=True, truncate=True, byteorder=">")
    tifffile.imwrite(tmp_path / "4.tif", gray, truncate=True)
    planar = {"photometric": "rgb", "planarconfig": "separate", "truncate": True}
    tifffile.imwrite(tmp_path / "5.tif", np.moveaxis(rgb, 3, 1), **planar)
    assert_same(sent_values(start("--chain", "copy"), tmp_path), [*gray, *rgb, *gray, *gray, *rgb])


def test_a_file_whose_frames_cannot_all_be_read_is_reported(start, tmp_path):
    planes = noise((5, 8, 8), "uint8")
    write_stk(tmp_path / "short.stk", planes)
    os.truncate(tmp_path / "short.stk", (tmp_path / "short.stk").stat().st_size - 70)
    write_stk(tmp_path / "zip.stk", planes, compression="zlib")
    first, *others = map(Image.fromarray, planes)
    first.save(tmp_path / "movie.png", save_all=True, append_images=others)
    done = run("rimlight", "send", tmp_path, env=start("--chain", "copy").at)
    assert done.returncode == 1 and "3 files unreadable" in done.stderr
    assert "should have 5 frames, but has 3" in done.stderr
    assert "compressed MetaMorph stack of 5" in done.stderr and "animated PNG of 5" in done.stderr


def test_a_display_table_leaves_the_stored_values_and_a_palette_is_applied(start, tmp_path):
    values, table = noise((3, 6, 7), "uint8"), noise((3, 256), "uint8", seed=1)
    wide = {"colormap": table.astype("u2") << 8, "photometric": "palette"}
    tifffile.imwrite(tmp_path / "1.tif", values, imagej=True, colormap=wide["colormap"])
    write_stk(tmp_path / "2.stk", values, **wide)
    tifffile.imwrite(tmp_path / "3.ome.tif", values, **wide)
    green = Image.fromarray(values[0])
    green.putpalette([level for value in range(256) for level in (0, value, 0)])
    for name in "4.tif", "5.png", "6.bmp":
        green.save(tmp_path / name)
    tifffile.imwrite(tmp_path / "7.tif", values[0], **wide)
    expected = [*values, *values, *values, *[values[0]] * 3, table.T[values[0]]]
    assert_same(sent_values(start("--chain", "copy"), tmp_path), expected)


def write_bmp(path, bits, width, height, levels, rows):
    palette = b"".join(bytes([level] * 3 + [0]) for level in levels)
    start = 54 + len(palette)
    header = struct.pack(
        "<2sI4xIIiiHH24x", b"BM", start + len(rows), start, 40, width, height, 1, bits
    )
    path.write_bytes(header + palette + rows)


def test_a_bmp_gives_only_colours_that_its_palette_has(start, tmp_path):
    daemon = start("--chain", "copy")
    write_bmp(tmp_path / "1.bmp", 1, 3, 2, [5, 9], b"\xa0\0\0\0\x40\0\0\0")
    write_bmp(tmp_path / "2.bmp", 4, 3, -2, [5, 9, 7], b"\x21\0\0\0\x01\x20\0\0")
    results = [image.tolist() for image in sent_values(daemon, tmp_path)]
    assert results == [[[5, 9, 5], [9, 5, 9]], [[7, 9, 5], [5, 9, 7]]]
    write_bmp(tmp_path / "3.bmp", 8, 4, 1, [5, 9], bytes([0, 1, 200, 1]))
    done = run("rimlight", "send", tmp_path / "3.bmp", env=daemon.at)
    assert done.returncode == 1 and "colour 200 of a palette of 2" in done.stderr


def test_a_folder_is_its_images_in_natural_order(start, tmp_path):
    for number in 10, 2, 1:
        cv2.imwrite(str(tmp_path / f"shot{number}.png"), np.full((1, 1), number, np.uint8))
    (tmp_path / "notes.txt").write_text("not an image")
    assert [image.item() for image in sent_values(start("--chain", "copy"), tmp_path)] == [1, 2, 10]


def test_real_camera_files_give_opencvs_result(start, frames_folder):
    daemons = {chain: start("--chain", chain) for chain in (CHAIN, "gray | median | sobel")}
    paths = [path for path in sorted(frames_folder.iterdir()) if path.suffix != ".md"]
    assert paths
    for path in paths:
        pages = read_by_opencv(path)
        if pages[0].itemsize > 2:
            continue
        assert_same(
            sent_values(daemons[CHAIN], path), [oracle.apply(CHAIN, page) for page in pages]
        )
        for page, result in zip(
            pages, sent_values(daemons["gray | median | sobel"], path), strict=True
        ):
            oracle.check("sobel", oracle.apply("gray | median", page), result)
