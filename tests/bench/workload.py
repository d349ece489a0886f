"""ResNet-50, its int8 twin and some photos, and how the benchmarks prepare a photo.

usage: workload.py FLOAT.onnx FOLDER [PHOTOS]     fills FOLDER; without PHOTOS it generates some
"""

import logging
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnxruntime import quantization
from PIL import Image

PHOTOS = 64
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
RESIZED, CROPPED = 256, 224

Feed = dict[str, NDArray[np.float32]]


def cropped(photo: Path) -> NDArray[np.float32]:
    """ImageNet's framing, which is Quantscope's `--preprocess crop`."""
    image = Image.open(photo).convert("RGB")
    width, height = (side * RESIZED // min(image.size) for side in image.size)
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR), np.float32)
    top, left = (height - CROPPED) // 2, (width - CROPPED) // 2
    return pixels[top : top + CROPPED, left : left + CROPPED]


def letterboxed(photo: Path) -> NDArray[np.float32]:
    image = Image.open(photo).convert("RGB")
    width, height = (side * 416 // max(image.size) for side in image.size)
    pixels = np.full((416, 416, 3), 114, np.float32)
    pixels[:height, :width] = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
    return pixels[..., ::-1]


def feed_of(photo: Path) -> Feed:
    crop = (cropped(photo) - MEAN) / STD
    return {"input": np.ascontiguousarray(crop.transpose(2, 0, 1)[None], np.float32)}


def feeds_of(folder: Path, count: int) -> list[Feed]:
    return [feed_of(photo) for photo in sorted((folder / "photos").iterdir())[:count]]


class Reader:
    def __init__(self, feeds: Iterable[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def copy_photos(source: Path, into: Path) -> None:
    photos = sorted(p for p in source.iterdir() if p.suffix.lower() in (".jpg", ".jpeg", ".png"))
    if len(photos) < PHOTOS:
        sys.exit(f"{source} holds {len(photos)} photos, and the benchmark takes {PHOTOS}")
    for photo in photos[:PHOTOS]:
        shutil.copyfile(photo, into / photo.name)


def generate_photos(into: Path) -> None:
    """Smooth patches of colour with grain: as costly to decode and to run as real photos."""
    random = np.random.default_rng(0)
    for index in range(PHOTOS):
        patches = Image.fromarray(random.integers(0, 256, (12, 16, 3), np.uint8))
        smooth = np.asarray(patches.resize((341, RESIZED), Image.Resampling.BICUBIC))
        pixels = np.clip(smooth + random.normal(0, 8, smooth.shape), 0, 255)
        Image.fromarray(pixels.astype(np.uint8)).save(into / f"{index:02}.jpg", quality=90)


def main(model: Path, folder: Path, photos: Path | None = None) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "photos").mkdir(parents=True)
    if photos:
        copy_photos(photos, folder / "photos")
    else:
        generate_photos(folder / "photos")
    logging.disable(logging.WARNING)  # advice to optimize a graph that is already folded
    calibration = Reader(feeds_of(folder, PHOTOS // 2))
    quantization.quantize_static(model, folder / "partial.onnx", calibration, per_channel=True)
    (folder / "float.onnx").symlink_to(model.absolute())
    (folder / "partial.onnx").rename(folder / "quantized.onnx")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
