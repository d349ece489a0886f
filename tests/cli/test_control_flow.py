"""Branches, loops, state, and shapes that change with the data."""

import numpy as np
import pytest

import models
import oracle
from models import by_tensor

BRANCHING = """g (float[1, 4] x) => (float[1, 4] y) {
    shifted = Add(x, offset)
    total = ReduceSum<keepdims = 0>(shifted)
    positive = Greater(total, zero)
    chosen = If(positive) <
        then_branch = then () => (float[1, 4] result) { result = Mul(shifted, factor) },
        else_branch = otherwise () => (float[1, 4] result) { result = Exp(shifted) }
    >
    y = Neg(chosen)
}"""
X = np.float32([[1, 2, 3, 4], [-1, -2, -3, -4], [0.1, 0.1, 0, 0], [-2, 0, 0, 1], [5, 5, 5, 5]])


def pair(folder, graph, reference, candidate):
    return (
        models.save(models.parse(graph, **reference), folder / "reference.onnx"),
        models.save(models.parse(graph, **candidate), folder / "candidate.onnx"),
    )


def data(folder, array):
    np.save(folder / "x.npy", array)
    return "--data", f"x={folder / 'x.npy'}"


def test_each_taken_branch_has_rows(compare, tmp_path):
    same = {"offset": 0.0, "zero": 0.0}
    paths = pair(tmp_path, BRANCHING, {**same, "factor": 2.0}, {**same, "factor": 2.2})
    analysis = compare(*paths, *data(tmp_path, X), "--threads", 3)
    rows = {row["op_type"]: row for row in analysis["layers"]}
    assert "If" not in rows
    assert list(rows)[-1] == "Neg"
    elements = {op: rows[op]["accumulated"]["elements"] for op in ("Add", "Mul", "Exp", "Neg")}
    assert elements == {"Add": 20, "Mul": 12, "Exp": 8, "Neg": 20}
    assert rows["Mul"]["isolated"]["sqnr_db"] == pytest.approx(20, abs=0.01)
    assert rows["Exp"]["isolated"]["sqnr_db"] == rows["Neg"]["isolated"]["sqnr_db"] == 200
    assert analysis == compare(*paths, *data(tmp_path, X), "--threads", 1)


def test_different_branches_are_not_paired(compare, tmp_path):
    same = {"factor": 2.0, "zero": 0.0}
    paths = pair(tmp_path, BRANCHING, {**same, "offset": 0.0}, {**same, "offset": -0.1})
    analysis = compare(*paths, *data(tmp_path, X))
    rows = {row["op_type"]: row for row in analysis["layers"]}
    assert [rows[op]["accumulated"]["elements"] for op in ("Mul", "Exp", "If")] == [8, 8, 4]
    assert any("In 1 sample, the models take different branches" in w for w in analysis["warnings"])


def test_a_loop_is_one_layer(compare, tmp_path):
    graph = """g (float[1, 4] x) => (float[1, 4] y) {
        size = Abs(x)
        y = Loop(three, , x) <body = step (int64 i, bool go, float[1, 4] before)
                                       => (bool again, float[1, 4] after) {
            again = Identity(go)
            grown = Mul(before, factor)
            after = Add(grown, size)
        }>
    }"""
    paths = pair(tmp_path, graph, {"three": 3, "factor": 1.0}, {"three": 3, "factor": 2.0})
    rows = by_tensor(compare(*paths, *data(tmp_path, X))["layers"])
    assert list(rows) == ["size", "y"]
    expected = oracle.sqnr_db(X + 3 * abs(X), 8 * X + 7 * abs(X))
    assert rows["y"]["isolated"]["sqnr_db"] == pytest.approx(expected, abs=0.01)


STREAMING = """g (float[1, 4] x, float[1, 4] memory) => (float[1, 4] next) {
    kept = Mul(memory, decay)
    next = Add(kept, x)
}"""


def test_each_side_carries_its_own_state(compare, tmp_path):
    def stream(decay):
        states = [np.zeros(4)]
        for x in X:
            states.append(states[-1] * decay + x)
        return states[1:]

    paths = pair(tmp_path, STREAMING, {"decay": 0.9}, {"decay": 0.81})
    analysis = compare(*paths, *data(tmp_path, X), "--state", "next=memory")
    expected = oracle.sqnr_db(stream(0.9), stream(0.81))
    assert analysis["outputs"][0]["sqnr_db"] == pytest.approx(expected, abs=0.01)
    rows = by_tensor(analysis["layers"])
    assert rows["kept"]["isolated"]["sqnr_db"] == pytest.approx(20, abs=0.01)
    assert rows["next"]["isolated"]["sqnr_db"] == 200


@pytest.mark.parametrize("link", ["next", "memory=next", "next=nothing"])
def test_a_wrong_state_is_refused(refusal, tmp_path, link):
    paths = pair(tmp_path, STREAMING, {"decay": 0.9}, {"decay": 0.9})
    message = refusal(*paths, "--state", link)
    assert f"--state {link}" in message
    assert "The outputs are next; the inputs are x, memory" in message


def test_samples_of_differing_shape(compare, encoder, tmp_path):
    twin = encoder.quantize("any-length")
    samples = [{"ids": np.arange(length)[None] % 50} for length in (5, 70, 1, 12)]
    for index, sample in enumerate(samples):
        np.save(tmp_path / f"{index}.npy", sample["ids"])
    analysis = compare(encoder.path, twin, "--data", tmp_path, "--detail")
    reference, candidate = (
        np.concatenate([oracle.run(model, [sample])["down"].ravel() for sample in samples])
        for model in (encoder.model, models.onnx.load(twin))
    )
    rows = by_tensor(analysis["layers"])
    expected = oracle.sqnr_db(reference, candidate)
    assert rows["down"]["accumulated"]["sqnr_db"] == pytest.approx(expected, abs=0.01)
    assert len(rows["down"]["channels"]["clipped"]) == 64
    assert rows["scores"]["channels"] is None  # its last axis is the length
    assert rows["scores"]["isolated"]["elements"] == 5**2 + 70**2 + 1 + 12**2


def test_shapes_that_depend_on_values(compare, tmp_path):
    graph = """g (float[1, 4] x) => (int64[2, n] places) {
        above = Greater(x, limit)
        places = NonZero(above)
    }"""
    analysis = compare(*pair(tmp_path, graph, {"limit": 0.0}, {"limit": 0.5}), *data(tmp_path, X))
    places = by_tensor(analysis["layers"])["places"]
    assert (places["isolated"], places["isolated_missing"]) == (
        None,
        "its shape depends on the data",
    )
    assert any("different shapes on the two sides in 1 sample" in w for w in analysis["warnings"])
    assert analysis["verdict"]["status"] == "degraded"


def test_both_sides_pick_the_same_classes_at_random(compare, tmp_path):
    graph = """g (float[1, 4] x) => (int32[1, 4000] y) {
        logits = Mul(x, factor)
        y = Multinomial<sample_size = 4000>(logits)
    }"""
    paths = pair(tmp_path, graph, {"factor": 1.0}, {"factor": 1.0})
    analysis = compare(*paths, *data(tmp_path, np.log(np.float32([[1, 1, 1, 5]]))), "--detail")
    assert analysis["verdict"]["status"] == "identical"
    counts = [
        n for n in by_tensor(analysis["layers"])["y"]["histograms"]["reference"]["counts"] if n
    ]
    assert np.divide(counts, 4000) == pytest.approx([1 / 8, 1 / 8, 1 / 8, 5 / 8], abs=0.02)
