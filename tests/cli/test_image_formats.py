"""WebP, TIFF and 16-bit images, against what Pillow and OpenCV make of the same files."""

import struct

import cv2
import numpy as np
import pytest
from PIL import Image

from feeding import feeder
from test_inputs import noise, picture, read_with_pillow, resize

ANY_IMAGE = "1,H,W,3"
AS_STORED = ("--mean", "0", "--std", "1")
COMPRESSIONS = ["raw", "tiff_lzw", "packbits", "tiff_adobe_deflate"]


@pytest.fixture
def fed(quantscope, tmp_path):
    return feeder(quantscope, tmp_path)


@pytest.fixture
def images(tmp_path):
    folder = tmp_path / "images"
    folder.mkdir()
    return folder


def read_unchanged(folder):
    """As BGR, with all bits."""
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    return [cv2.imread(path, flags) for path in sorted(folder.iterdir())]


def save_in_planes_of_tiles(path, pixels, side=16):
    """A big-endian TIFF file of 16-bit RGB, of a kind that neither library writes."""
    height, width, _ = pixels.shape
    padded = np.pad(pixels, [(0, -height % side), (0, -width % side), (0, 0)]).astype(">u2")
    corners = [(y, x) for y in range(0, height, side) for x in range(0, width, side)]
    tiles = [padded[y : y + side, x : x + side, c].tobytes() for c in range(3) for y, x in corners]
    size, count = len(tiles[0]), len(tiles)
    offsets = 8 + size * count
    tables = struct.pack(f">{2 * count}I", *range(8, offsets, size), *[size] * count)
    single = {256: width, 257: height, 258: 16, 259: 1, 262: 2, 277: 3, 284: 2}
    tags = [(tag, 1, value) for tag, value in (single | {322: side, 323: side}).items()]
    tags += [(324, count, offsets), (325, count, offsets + 4 * count)]
    directory = b"".join(struct.pack(">HHII", tag, 4, n, value) for tag, n, value in tags)
    head = b"MM\0*" + struct.pack(">I", offsets + len(tables))
    path.write_bytes(
        b"".join([head, *tiles, tables, struct.pack(">H", len(tags)), directory]) + bytes(4)
    )


def test_webp_pixels_are_pillows(fed, images):
    for channels in (3, 4):
        picture(channels=channels).save(images / f"lossy{channels}.webp", quality=70)
        picture(channels=channels).save(images / f"lossless{channels}.WEBP", lossless=True)
    fed(ANY_IMAGE, "--data", images, *AS_STORED).assert_equal(read_with_pillow(images))


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_tiff_pixels_are_pillows(fed, images, compression):
    options = {"compression": compression, "strip_size": 1000}
    for mode in ("1", "L", "P", "RGB"):
        picture().convert(mode).save(images / f"{mode}.tif", **options)
    picture(channels=4).save(images / "RGBA.tiff", **options)
    picture(channels=2).save(images / "LA.tiff", **options)
    picture().convert("1").save(images / "fax.tif", compression="group4")
    picture().convert("CMYK").save(images / "CMYK.tif", **options)
    fed(ANY_IMAGE, "--data", images, *AS_STORED).assert_equal(read_with_pillow(images))


def test_webp_and_tiff_are_turned_upright(fed, images):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        picture().save(images / f"{orientation}.webp", exif=exif, lossless=True)
        for mode in ("P", "RGB"):
            picture().convert(mode).save(
                images / f"{orientation}{mode}.tif", exif=exif, compression="packbits"
            )
    fed(ANY_IMAGE, "--data", images, *AS_STORED).assert_equal(read_with_pillow(images))


def test_16_bit_pixels_are_whole(fed, images):
    for extension in ("png", "tif"):
        for channels in (1, 3, 4):
            cv2.imwrite(images / f"{channels}.{extension}", noise(9, 7, channels, dtype=np.uint16))
    result = fed(ANY_IMAGE, "--data", images, "--color", "bgr", *AS_STORED)
    result.assert_equal(read_unchanged(images))


def test_a_tiff_of_tiles_and_planes(fed, images):
    pixels = noise(37, 21, 3, dtype=np.uint16)
    save_in_planes_of_tiles(images / "a.tif", pixels)
    fed(ANY_IMAGE, "--data", images, *AS_STORED).assert_equal([pixels])


@pytest.mark.parametrize("method", ["opencv", "area", "pillow", "bicubic"])
def test_16_bit_images_are_resized_in_full(fed, images, method):
    greys = [noise(*size, dtype=np.uint16) for size in [(45, 67), (13, 20), (131, 45), (64, 96)]]
    for index, grey in enumerate(greys):
        cv2.imwrite(images / f"{index}.png", grey)
    expected = [resize(Image.fromarray(grey), (48, 32), method)[None] for grey in greys]
    result = fed("1,1,32,48", "--data", images, "--preprocess", f"stretch:{method}", *AS_STORED)
    result.assert_equal(expected, atol=1)


@pytest.mark.parametrize(("mean", "std"), [(0, 1), (64, 959), (200, 100)])
def test_a_sensors_counts_are_normalized_as_stored(fed, images, mean, std):
    counts = noise(8, 8, dtype=np.uint16) >> 6
    cv2.imwrite(images / "a.png", counts)
    result = fed("1,1,8,8", "--data", images, "--mean", mean, "--std", std)
    result.assert_equal([(counts[None] - float(mean)) / std], atol=1e-6)


def test_a_sensors_counts_are_not_normalized_as_bytes(fed, images):
    cv2.imwrite(images / "a.png", noise(8, 8, dtype=np.uint16) >> 6)
    assert "such as --std 1023" in fed("1,1,8,8", "--data", images, "--std", "255").refusal


def test_16_bit_photos_follow_a_normalization_for_bytes(fed, images):
    pixels = noise(8, 8, 3, dtype=np.uint16)
    cv2.imwrite(images / "a.png", pixels[..., ::-1])
    flags = ("--mean", "127.5", "--std", "127.5", "--preprocess", "letterbox")
    expected = np.pad(pixels / 65535, [(2, 2), (0, 0), (0, 0)], constant_values=114 / 255) * 2 - 1
    fed("1,12,8,3", "--data", images, *flags).assert_equal([expected], atol=1e-6)
    fed(ANY_IMAGE, "--data", images, dtype="uint8").assert_equal([pixels >> 8])


def test_a_16_bit_photo_among_others_is_on_their_scale(fed, images):
    deep, plain = noise(8, 8, dtype=np.uint16), noise(8, 8)
    cv2.imwrite(images / "a.png", deep)
    cv2.imwrite(images / "b.png", plain)
    result = fed("1,1,8,8", "--data", images, *AS_STORED)
    result.assert_equal([deep[None] / 257, plain[None]], atol=1e-4)
    cv2.imwrite(images / "a.png", deep >> 6)
    assert "a.png: it has 16 bits" in fed("1,1,8,8", "--data", images, *AS_STORED).refusal


UNREAD = {
    "b.gif": (lambda path: picture().save(path), "GIF images are not read"),
    "b.ppm": (lambda path: picture().save(path), "Netpbm images are not read"),
    "b.avif": (lambda path: picture().save(path), "AVIF images are not read"),
    "b.HEIC": (lambda path: path.write_bytes(b"\0\0\0\x18ftypheic"), "HEIC images are not read"),
    "b.jpg": (lambda path: picture().save(path, format="AVIF"), "AVIF images are not read"),
    "float.tif": (lambda path: picture().convert("F").save(path), "TIFF images of floats"),
    "jpeg.tif": (lambda path: picture().save(path, compression="jpeg"), "TIFF images with JPEG"),
    "pages.tif": (
        lambda path: picture().save(path, append_images=[picture()], save_all=True),
        "the TIFF file has several pages",
    ),
    "film.webp": (
        lambda path: picture().save(path, append_images=[picture().rotate(9)], save_all=True),
        "animated WebP images are not read",
    ),
}


@pytest.mark.parametrize("name", UNREAD)
def test_other_formats_are_refused_by_name(fed, images, name):
    save, cause = UNREAD[name]
    for index in range(3):
        picture().save(images / f"a{index}.png")
    save(images / name)
    assert f"{name}: {cause}" in fed(ANY_IMAGE, "--data", images, *AS_STORED).refusal


@pytest.mark.parametrize("name", ["a.webp", "a.tif"])
def test_a_truncated_image_is_named(fed, images, name):
    picture().save(images / name)
    (images / name).write_bytes((images / name).read_bytes()[:1000])
    message = fed(ANY_IMAGE, "--data", images, *AS_STORED).refusal
    assert f"{name}: the image cannot be decoded" in message
    assert len(message.strip().splitlines()) == 1
