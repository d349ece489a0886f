"""Agreement in a task's own terms, on models that put out what the test hands them."""

import numpy as np
import pytest

import models


@pytest.fixture
def judge(compare, tmp_path):
    """Compares two sets of outputs. Both models have an image input and ignore it."""

    def run(reference, candidate, *flags, last_op="Identity", size=64):
        paths = []
        for side, outputs in (("reference", reference), ("candidate", candidate)):
            arrays = {name: np.asarray(array) for name, array in outputs.items()}
            types = {
                name: "int64" if a.dtype == np.int64 else "float" for name, a in arrays.items()
            }
            declared = ", ".join(f"{types[name]}[] {name}" for name in arrays)
            body = "".join(
                f" {name}_zero = CastLike(zero, {name}_given)"
                f" {name}_raw = Add({name}_given, {name}_zero) {name} = {last_op}({name}_raw)"
                for name in arrays
            )
            model = models.parse(
                f"g (float[1, 3, {size}, {size}] image) => ({declared}) {{"
                f" total = ReduceSum<keepdims = 0>(image) zero = Sub(total, total) {body} }}",
                **{f"{name}_given": array for name, array in arrays.items()},
            )
            paths.append(models.save(model, tmp_path / f"{side}.onnx"))
        return compare(*paths, "--samples", 1, *flags)

    return run


def agreement(analysis):
    output = analysis["outputs"][0]
    return output["task"], output["agreement"]


def packed(*boxes, rows=200):
    """Rows of centre x and y, width, height, objectness and three class scores."""
    table = np.tile([30.0, 30, 10, 10, 0.01, 0.1, 0.1, 0.1], (1, rows, 1))
    for row, (x, y, score, label) in enumerate(boxes):
        table[0, row, [0, 1, 4, 5 + label]] = x, y, score, 1
    return table


# One duplicate to suppress; then one box kept, one moved too far, one of another class, one faded.
FOUND = packed(
    (10, 10, 0.9, 0), (11, 10, 0.8, 0), (30, 30, 0.9, 1), (50, 50, 0.9, 2), (9, 50, 0.9, 0)
)
MISSED = packed((11, 11, 0.7, 0), (35, 30, 0.9, 1), (50, 50, 0.9, 1), (9, 50, 0.2, 0))


def test_boxes_packed_in_rows(judge):
    assert agreement(judge({"y": FOUND}, {"y": MISSED})) == ("detection", pytest.approx(2 / 7))


def test_boxes_packed_in_columns_without_objectness(judge):
    def columns(table):
        return np.concatenate([table[..., :4], table[..., 4:5] * table[..., 5:]], 2).swapaxes(1, 2)

    analysis = judge({"y": columns(FOUND)}, {"y": columns(MISSED)})
    assert agreement(analysis) == ("detection", pytest.approx(2 / 7))


def test_boxes_as_offsets_from_a_grid(judge):
    def grid(cell, offset):
        boxes, scores = np.zeros((1, 64, 4)), np.zeros((1, 64, 1))
        boxes[0, cell, 0], scores[0, cell] = offset, 0.9
        return {"boxes": boxes, "scores": scores}

    assert agreement(judge(grid(10, 1.0), grid(11, 0.0))) == ("detection", 1)
    assert agreement(judge(grid(10, 0.0), grid(11, 0.0))) == ("detection", 0)


def test_a_list_of_detections(judge):
    reference = [[0.0, 0, 10, 10, 0.9, 3], [20, 20, 40, 40, 0.8, 7]]
    analysis = judge({"y": reference}, {"y": [[20.0, 21, 40, 41, 0.6, 7], [0, 0, 10, 10, 0.9, 4]]})
    assert agreement(analysis) == ("detection", 0.5)


def test_detections_in_three_outputs(judge):
    def found(labels):
        boxes = [[0.0, 0, 30, 30], [20, 20, 40, 40], [40, 0, 60, 20]]
        return {"boxes": boxes, "scores": [0.9, 0.8, 0.7], "labels": labels}

    assert agreement(judge(found([1, 2, 3]), found([1, 2, 4]))) == (
        "detection",
        pytest.approx(2 / 3),
    )


def test_no_boxes_prove_nothing(judge):
    analysis = judge({"y": packed()}, {"y": packed() * 0.5})
    assert agreement(analysis) == ("detection", None)
    assert any("Neither model finds anything" in warning for warning in analysis["warnings"])


def test_a_collapsed_score_column_is_broken_whatever_the_cosine(judge):
    collapsed = FOUND.copy()
    collapsed[..., 4] = 0
    analysis = judge({"y": FOUND}, {"y": collapsed}, "--task", "none")
    (output,) = analysis["outputs"]
    assert output["cosine"] > 0.9997
    assert output["worst_slice"] == {"axis": 2, "index": 4, "sqnr_db": 0, "collapsed": True}
    assert analysis["verdict"]["status"] == "broken"


def test_a_dead_slice_does_not_count(judge):
    features = np.random.default_rng(0).normal(size=(1, 30, 4))
    dead, noisy = (features * [1, 1, size, 1] for size in (1e-30, 1e-7))
    assert judge({"y": dead}, {"y": noisy})["verdict"]["status"] == "fine"


def test_a_binary_mask(judge):
    def mask(rows):
        return {"y": np.where(np.arange(64)[:, None] < rows, 5.0, -5.0) * np.ones((1, 1, 64, 64))}

    analysis = judge(mask(16), mask(24), last_op="Sigmoid")
    assert agreement(analysis) == ("segmentation", pytest.approx((16 / 24 + 40 / 48) / 2))


def test_a_mask_of_several_classes(judge):
    a, b = np.random.default_rng(0).normal(size=(2, 1, 5, 64, 64)).astype(np.float32)
    b += 2 * a
    x, y = a.argmax(1), b.argmax(1)
    iou = np.mean([((x == c) & (y == c)).sum() / ((x == c) | (y == c)).sum() for c in range(5)])
    assert agreement(judge({"y": a}, {"y": b})) == ("segmentation", pytest.approx(iou))


def test_an_embedding_is_no_classifier_unless_the_user_says_so(judge):
    sides = {"embedding": [[1.0, 2, 3]]}, {"embedding": [[1.0, 3, 2]]}
    assert agreement(judge(*sides)) == ("none", None)
    assert agreement(judge(*sides, "--task", "classification")) == ("classification", 0)


def test_a_task_that_fits_no_output_is_refused(refusal, cnn):
    message = refusal(cnn.path, cnn.path, "--task", "detection")
    assert "--task: no output ('logits' [1, 10]) is in a known form for detection" in message
    assert "no such task" in refusal(cnn.path, cnn.path, "--task", "ranking")
