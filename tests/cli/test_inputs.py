"""What a model is fed, against what Pillow, OpenCV and NumPy make of the same files."""

import cv2
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image, ImageOps

ANY_IMAGE = "1,H,W,3"
SIZES = [(67, 45), (45, 131), (300, 201), (20, 13), (96, 64), (48, 32)]


def save_model(path, inputs, output, body):
    text = f'<ir_version: 9, opset_import: ["": 19]> g ({inputs}) => ({output}) {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), path)
    return path


@pytest.fixture
def feeds(compare, tmp_path):
    """Whether the flags feed the input `x` exactly the expected arrays.

    One model reads `x` and the other reads the arrays, so that they are identical only then.
    """

    def check(shape, expected, *flags):
        folder = tmp_path / "expected"
        folder.mkdir(exist_ok=True)
        for index, array in enumerate(expected):
            np.save(folder / f"{index:03}.npy", np.asarray(array, np.float32)[None])
        inputs = f"float[{shape}] x, float[{shape}] expected"
        models = [
            save_model(tmp_path / f"{name}.onnx", inputs, f"float[{shape}] y", f"y = Neg({name})")
            for name in ("x", "expected")
        ]
        result = compare(*models, "--data", f"expected={folder}", *flags)
        assert result["samples"] == len(expected)
        return result["verdict"]["status"] == "identical"

    return check


def noise(*shape, dtype=np.uint8):
    """Unlike a photo, it hides no misplaced pixel."""
    return np.random.default_rng(shape).integers(0, np.iinfo(dtype).max, shape, dtype, True)


def picture(size=(67, 45), channels=3):
    return Image.fromarray(noise(size[1], size[0], channels))


@pytest.fixture
def images(tmp_path):
    folder = tmp_path / "images"
    folder.mkdir()
    return folder


@pytest.fixture
def photos(images):
    for index, size in enumerate(SIZES):
        picture(size).save(images / f"{index}.jpg")
    return images


def read_with_pillow(folder, mode="RGB"):
    return [ImageOps.exif_transpose(Image.open(p)).convert(mode) for p in sorted(folder.iterdir())]


def resize(image, size, method):
    if method in ("opencv", "area"):
        how = cv2.INTER_AREA if method == "area" else cv2.INTER_LINEAR
        return cv2.resize(np.asarray(image), size, interpolation=how)
    return np.asarray(image.resize(size, Image.BICUBIC if method == "bicubic" else Image.BILINEAR))


def centre_crop(image, method):
    short = min(image.size)
    width, height = (int(256 * side / short) for side in image.size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    return resize(image, (width, height), method)[top : top + 224, left : left + 224]


def letterbox(image, method, grey=114, centred=True):
    scale = min(80 / image.width, 64 / image.height)
    width, height = ((round if centred else int)(side * scale) for side in image.size)
    left, top = ((80 - width) // 2, (64 - height) // 2) if centred else (0, 0)
    box = np.full((64, 80, 3), grey)
    box[top : top + height, left : left + width] = resize(image, (width, height), method)
    return box


def test_the_check_notices_one_grey_level(feeds, photos):
    expected = [np.array(image, np.float32) for image in read_with_pillow(photos)]
    expected[-1][-1, -1, -1] += 1
    assert not feeds(ANY_IMAGE, expected, "--data", photos)


def test_jpeg_pixels_are_pillows(feeds, images):
    for subsampling in range(3):
        picture().save(images / f"baseline{subsampling}.jpg", subsampling=subsampling)
        picture().save(images / f"prog{subsampling}.jpg", subsampling=subsampling, progressive=True)
    picture().convert("L").save(images / "grey.jpeg")
    picture().convert("CMYK").save(images / "cmyk.JPG")
    picture().save(images / "really-a-png.jpg", format="PNG")
    assert feeds(ANY_IMAGE, read_with_pillow(images), "--data", images)


def test_png_and_bmp_pixels_are_pillows(feeds, images):
    for extension in ("png", "bmp"):
        for mode in ("1", "L", "P", "RGB"):
            picture().convert(mode).save(images / f"{mode}.{extension}")
        picture(channels=4).save(images / f"RGBA.{extension}")
    picture(channels=2).save(images / "LA.png")
    picture().quantize(13).save(images / "four-bits.png", bits=4, transparency=0)
    picture().save(images / "colour-key.png", transparency=picture().getpixel((0, 0)))
    assert feeds(ANY_IMAGE, read_with_pillow(images), "--data", images)


def test_images_are_turned_upright(feeds, images):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        for extension in ("jpg", "png"):
            picture().save(images / f"{orientation}.{extension}", exif=exif)
    assert feeds(ANY_IMAGE, read_with_pillow(images), "--data", images)


MODES = {
    "stretch": ("1,32,48,3", "opencv", lambda image, method: resize(image, (48, 32), method)),
    "crop": ("1,224,224,3", "pillow", centre_crop),
    "letterbox": ("1,64,80,3", "opencv", letterbox),
}


@pytest.mark.parametrize("method", ["", "opencv", "area", "pillow", "bicubic"])
@pytest.mark.parametrize("mode", MODES)
def test_resizing_equals_the_librarys(feeds, photos, mode, method):
    shape, default, prepare = MODES[mode]
    expected = [prepare(image, method or default) for image in read_with_pillow(photos)]
    flag = f"{mode}:{method}" if method else mode
    assert feeds(shape, expected, "--data", photos, "--preprocess", flag)


def test_letterbox_in_the_corner(feeds, photos):
    expected = [letterbox(image, "opencv", 0, centred=False) for image in read_with_pillow(photos)]
    assert feeds("1,64,80,3", expected, "--data", photos, "--preprocess", "letterbox:top-left:0")


def test_a_grey_batch(feeds, photos):
    greys = [resize(image, (28, 28), "opencv") for image in read_with_pillow(photos, "L")]
    assert feeds("3,1,28,28", np.reshape(greys, (2, 3, 1, 28, 28)), "--data", photos)


def test_normalization_in_bgr_and_nchw(feeds, photos):
    mean, std = np.array([103.53, 116.28, 123.675]), np.array([57.375, 57.12, 58.395])
    expected = [
        ((cv2.resize(cv2.imread(path), (40, 24)) - mean) / std).transpose(2, 0, 1)
        for path in sorted(photos.iterdir())
    ]
    flags = ["--mean", ",".join(map(str, mean)), "--std", ",".join(map(str, std)), "--color", "bgr"]
    assert feeds("N,3,H,W", expected, "--data", photos, "--input-shape", "x:1,3,24,40", *flags)


def test_each_side_may_have_its_own_preprocessing(compare, photos, tmp_path):
    io = "float[1,3,8,8] x", "float[1,3,8,8] y"
    plain = save_model(tmp_path / "plain.onnx", *io, "y = Neg(x)")
    folded = "k = Constant<value_float = -0.25>() y = Mul(x, k)"
    models = plain, save_model(tmp_path / "folded.onnx", *io, folded)
    assert compare(*models, "--data", photos, "--std", "4")["verdict"]["status"] != "identical"
    result = compare(*models, "--data", photos, "--std", "reference:4")
    assert result["verdict"]["status"] == "identical"


WRITERS = {
    "plain.npy": np.save,
    "fortran.npy": lambda path, array: np.save(path, np.asfortranarray(array)),
    "big-endian.npy": lambda path, array: np.save(path, array.astype(">f8")),
    "half.npy": lambda path, array: np.save(path, array.astype(np.float16)),
    "stored.npz": lambda path, array: np.savez(path, x=array, other=array[0]),
    "deflated.npz": np.savez_compressed,
    "tensor.pb": lambda path, array: onnx.save_tensor(numpy_helper.from_array(array), path),
    "raw.bin": lambda path, array: array.tofile(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_arrays_are_fed_as_they_are(feeds, tmp_path, name):
    array = noise(5, 2, 3).astype(np.float32) / 4
    WRITERS[name](tmp_path / name, array)
    assert feeds("N,2,3", array, "--data", tmp_path / name)


def test_a_list_saved_on_windows(feeds, photos, tmp_path):
    (photos / "0.jpg").rename(photos / "my café.jpg")
    listing = tmp_path / "list.txt"
    listing.write_text("images\\my café.jpg\r\n\r\nimages\\1.jpg\r\n", "utf-16")
    expected = [Image.open(photos / name) for name in ("my café.jpg", "1.jpg")]
    assert feeds(ANY_IMAGE, expected, "--data", listing)


@pytest.fixture
def brightest_channel(tmp_path):
    body = "pooled = GlobalAveragePool(x) y = Flatten(pooled)"
    return save_model(tmp_path / "model.onnx", "float[1,3,4,4] x", "float[1,3] y", body)


def test_labels_give_the_accuracy(compare, brightest_channel, images):
    for name, colour in {"a": "red", "b": "lime", "c": "blue", "d": "blue"}.items():
        Image.new("RGB", (5, 5), colour).save(images / f"{name}.png")
    labels = images / "labels.csv"
    labels.write_text("file;class\nd.png;0\nc.png;2\nb.png;1\na.png;0\n", "utf-8-sig")
    result = compare(brightest_channel, brightest_channel, "--data", images, "--labels", labels)
    assert result["accuracy"] == {"reference": 0.75, "candidate": 0.75}


def test_random_token_ids_stay_within_the_table(compare, tmp_path):
    body = "table = Constant<value = float[1] {1.0}>() y = Gather(table, ids)"
    model = save_model(tmp_path / "model.onnx", "int64[N,T] ids", "float[N,T] y", body)
    result = compare(model, model)
    assert result["verdict"]["status"] == "identical"
    assert any("say little about quantization" in warning for warning in result["warnings"])


def test_a_truncated_image_is_named(refusal, brightest_channel, photos):
    path = photos / "4.jpg"
    path.write_bytes(path.read_bytes()[:1000])
    message = refusal(brightest_channel, brightest_channel, "--data", photos)
    assert f"{path}: the image cannot be decoded" in message


def test_pickled_objects_are_refused(refusal, brightest_channel, tmp_path):
    path = tmp_path / "ragged.npy"
    np.save(path, np.array([[1], [2, 3]], dtype=object))
    assert f"{path}: holds pickled" in refusal(brightest_channel, brightest_channel, "--data", path)
