"""Writes a case's samples as XSlim reads them, and prints the path of each input's list.

usage: input_lists.py FOLDER OUT     FOLDER is one that speed_case.py has filled
"""

import sys
from pathlib import Path

import numpy as np
import onnx

from costs import SAMPLES
from speed_case import feeds_in


def main(case: Path, out: Path) -> None:
    feeds = feeds_in(case, SAMPLES)
    names = [each.name for each in onnx.load(case / "float.onnx").graph.input]
    for number, name in enumerate(name for name in names if name in feeds[0]):
        files = [out / f"{number}-{index}.npy" for index in range(SAMPLES)]
        for file, feed in zip(files, feeds, strict=True):
            np.save(file, feed[name])
        listing = out / f"{number}.txt"
        listing.write_text("\n".join(map(str, files)))
        print(listing)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
