"""Shows what the data flags feed a model, by dumping its input."""

import json
import tempfile
from pathlib import Path

import numpy as np

from test_inputs import save_model


class Fed:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder

    @property
    def summary(self):
        assert self.process.returncode == 0, self.process.stderr
        return json.loads(self.process.stdout)

    @property
    def refusal(self):
        assert self.process.returncode == 2, self.process.stdout
        return self.process.stderr

    def assert_equal(self, expected, atol=0.0):
        """`expected` has an array for each sample, without the batch axis."""
        paths = [file["path"] for file in self.summary["files"] if file["tensor"] == "x"]
        assert len(paths) == len(expected)
        for name, path, array in zip(self.summary["samples"], paths, expected, strict=True):
            actual = np.load(self.folder / path)[0]
            np.testing.assert_allclose(
                actual, np.asarray(array, actual.dtype), 0, atol, err_msg=name
            )


def feeder(quantscope, tmp_path):
    def fed(shape, *flags, dtype="float"):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        io = f"{dtype}[{shape}] x", f"float[{shape}] y"
        model = save_model(folder / "model.onnx", *io, "f = Cast<to = 1>(x) y = Neg(f)")
        process = quantscope("dump", model, *flags, "-o", folder / "dump", "--json", "--quiet")
        return Fed(process, folder / "dump")

    return fed
