"""Writes a speed case's samples as bare bytes, for tests/browser/measure_runtime.ts.

usage: raw_feeds.py CASE SAMPLES FOLDER
"""

import json
import sys
from pathlib import Path

from speed_case import feeds_in


def main(case: Path, samples: int, folder: Path) -> None:
    index = []
    for number, feed in enumerate(feeds_in(case, samples)):
        inputs = []
        for position, (name, values) in enumerate(feed.items()):
            file = f"{number}-{position}.bin"
            values.tofile(folder / file)
            inputs.append(
                {"name": name, "type": values.dtype.name, "shape": values.shape, "file": file}
            )
        index.append(inputs)
    (folder / "feeds.json").write_text(json.dumps(index))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
