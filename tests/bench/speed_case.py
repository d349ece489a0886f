"""Fills a folder with a float model, its int8 twin from ONNX Runtime, and a file for each sample.

usage: speed_case.py NAME FLOAT.onnx FOLDER PHOTOS
"""

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import version_converter
from onnxruntime import quantization

from costs import SAMPLES
from workload import MEAN, STD, Reader, cropped, letterboxed

TOKENS, VOCABULARY = 128, 30_000
PIXELS: dict[str, Callable[[Path], NDArray[Any]]] = {
    "resnet50": lambda photo: (cropped(photo) - MEAN) / STD,
    "efficientnet": lambda photo: (cropped(photo) - 127) / 128,
    "yolox": letterboxed,
}


def feeds_in(folder: Path, count: int) -> list[dict[str, NDArray[Any]]]:
    files = sorted((folder / "samples").iterdir())[:count]
    if files[0].suffix == ".npz":
        return [dict(np.load(file)) for file in files]
    name = (folder / "input.txt").read_text()
    return [{name: np.load(file)} for file in files]


def write_samples(name: str, folder: Path, photos: list[Path]) -> None:
    folder.mkdir()
    random = np.random.default_rng(0)
    for index in range(SAMPLES):
        if name in PIXELS:
            pixels = PIXELS[name](photos[index]).transpose(2, 0, 1)[None]
            np.save(folder / f"{index:03}.npy", np.ascontiguousarray(pixels, np.float32))
        else:
            ids = random.integers(1000, VOCABULARY, (1, TOKENS))
            masks = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            np.savez(folder / f"{index:03}.npz", allow_pickle=False, input_ids=ids, **masks)


def main(name: str, source: Path, folder: Path, photos: Path) -> None:
    model = onnx.load(source)
    # Older opsets have no scale for each channel.
    if model.opset_import[0].version < 13:
        model = version_converter.convert_version(model, 13)
    onnx.save(model, folder / "float.onnx")
    (folder / "input.txt").write_text(model.graph.input[0].name)
    write_samples(name, folder / "samples", sorted(photos.glob("*.jpg")))
    logging.disable(logging.WARNING)  # advice to optimize the graph first
    quantization.quantize_static(
        folder / "float.onnx",
        folder / "quantized.onnx",
        Reader(feeds_in(folder, 32)),
        per_channel=True,
        # With its mask in range, a transformer would be nothing but noise.
        op_types_to_quantize=None if name in PIXELS else ["MatMul"],
    )


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
