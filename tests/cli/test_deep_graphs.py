"""A graph with so many layers that it is run in segments."""

import numpy as np
import pytest

import models
from transforming import parse


def chain(slope, blocks):
    """Each block reads the one before it and the input, which so crosses every cut."""
    nodes = " ".join(
        f"e{i} = Elu<alpha = {slope}>(t{i}) t{i + 1} = Sub(t0, e{i})" for i in range(blocks)
    )
    return parse(f"G (float[1, 30] t0) => (float[1, 30] t{blocks}) {{ {nodes} }}")


@pytest.mark.parametrize("blocks", [550, 2100])
def test_every_layer_of_a_deep_graph_has_its_own_errors(compare, tmp_path, rng, blocks):
    def elu(values, slope):
        return np.where(values > 0, values, slope * np.expm1(values))

    def decibels(reference, candidate):
        return pytest.approx(
            10 * np.log10(np.sum(reference**2) / np.sum((reference - candidate) ** 2)), abs=0.05
        )

    x = np.float32(rng.uniform(-3, -1, (1, 30)))
    np.save(tmp_path / "x.npy", x)
    sides = [models.save(chain(slope, blocks), tmp_path / f"{slope}.onnx") for slope in (0.5, 0.6)]
    layers = {row["tensor"]: row for row in compare(*sides, "--data", tmp_path / "x.npy")["layers"]}
    reference = candidate = np.float64(x)
    for i in range(blocks):
        assert layers[f"e{i}"]["isolated"]["sqnr_db"] == decibels(
            elu(reference, 0.5), elu(reference, 0.6)
        )
        reference, candidate = x - elu(reference, 0.5), x - elu(candidate, 0.6)
        assert layers[f"t{i + 1}"]["accumulated"]["sqnr_db"] == decibels(reference, candidate)
