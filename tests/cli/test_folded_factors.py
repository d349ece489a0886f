"""A constant factor behind a product, which one side has folded into the weights."""

import numpy as np
import pytest

import models

PLAIN = "g (float[8, 16] x) => (float[8, 16] y) { p = MatMul(x, w) q = Add(p, b) y = Tanh(q) }"
SCALED = """g (float[8, 16] x) => (float[8, 16] y) {
    p = MatMul(x, w) sum = Add(p, b) q = Mul(sum, factor) y = Tanh(q)
}"""


@pytest.fixture
def work(bench, rng):
    """As in Whisper's attention, which scales its queries."""
    w, b = rng.normal(size=(16, 16)), rng.normal(size=16)
    work = bench(
        models.parse(SCALED, w=w, b=b, factor=np.array(0.125)), rng.normal(size=(40, 8, 16))
    )
    work.folded = work.save("folded", models.parse(PLAIN, w=w / 8, b=b / 8))
    return work


def test_the_weights_are_compared_without_it(compare, quantize, work):
    own = quantize(work.path, *work.data).analysis
    other = compare(work.path, work.quantize("other", source=work.folded), *work.data)
    for analysis in (own, other):
        assert min(weight["sqnr_db"] for weight in analysis["weights"]) > 30


@pytest.mark.parametrize("folded_side", ["candidate", "reference"])
def test_the_model_without_quantizers_is_the_reference(compare, work, folded_side):
    sides = [work.path, work.folded]
    reference, source = sides if folded_side == "candidate" else sides[::-1]
    ladder = compare(reference, work.quantize("other", source=source), *work.data)["ladder"]
    assert {rung["stage"]: rung["sqnr_db"] for rung in ladder}["prepared"] > 80
