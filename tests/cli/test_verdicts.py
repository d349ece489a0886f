"""The status is earned: by every main output, on enough real samples, under a task that holds."""

import json

import numpy as np
import pytest

import models


@pytest.fixture
def sides(tmp_path):
    """Two models that put out rows of a table, with the index of the row as their sample."""

    def make(reference, candidate, op="Add"):
        paths = []
        for side, outputs in (("reference", reference), ("candidate", candidate)):
            declared = ", ".join(f"float[] {name}" for name in outputs)
            last = "Add({0}_row, zero)" if op == "Add" else op + "({0}_row)"
            body = " ".join(
                f"{name}_row = Gather({name}_all, row) {name} = {last.format(name)}"
                for name in outputs
            )
            tables = {f"{name}_all": np.float32(rows) for name, rows in outputs.items()}
            graph = f"g (int64[1] row) => ({declared}) {{ {body} }}"
            model = models.parse(graph, zero=np.float32([0]), **tables)
            paths.append(models.save(model, tmp_path / f"{side}.onnx"))
        np.save(tmp_path / "rows.npy", np.arange(len(next(iter(reference.values()))))[:, None])
        return *paths, "--data", tmp_path / "rows.npy"

    return make


def logits(count, classes=10):
    """Class i % classes wins in row i by a wide margin."""
    values = np.random.default_rng(0).normal(size=(count, classes))
    values[np.arange(count), np.arange(count) % classes] += 20
    return values


def noisy(values, sqnr_db):
    noise = np.random.default_rng(1).normal(size=values.shape)
    return values + noise * np.sqrt((values**2).sum() / (noise**2).sum()) * 10 ** (-sqnr_db / 20)


def with_ties(values, count):
    """Both sides' versions, in which `count` near ties fall differently."""
    before, after = values.copy(), values.copy()
    for row in range(count):
        top = values[row].argmax()
        before[row, top - 1] = values[row, top] - 0.01
        after[row, top - 1] = values[row, top] + 0.01
    return before, after


def status(analysis):
    return analysis["verdict"]["status"]


def test_twenty_agreeing_samples_do_not_prove_it_and_a_hundred_do(compare, sides):
    pair = sides({"logits": logits(100)}, {"logits": noisy(logits(100), 18)})
    few = compare(*pair, "--samples", 20)
    assert status(few) == "inconclusive"
    # Wilson's bound for n of n is n / (n + z²).
    assert few["outputs"][0]["agreement_interval"] == pytest.approx([20 / (20 + 1.96**2), 1], 1e-4)
    assert [gap["kind"] for gap in few["gaps"]] == ["few-samples"]
    assert "To settle it: Compare on 100 samples or more." in few["verdict"]["summary"].splitlines()
    assert status(compare(*pair)) == "fine"


def test_one_tie_and_one_small_logit_leave_a_close_model_fine(compare, sides, tmp_path):
    values = np.column_stack([logits(32), np.random.default_rng(2).normal(size=32) / 20])
    values = np.roll(values, -1, axis=0)  # so that the tie is not with the small logit
    before, after = with_ties(values, 1)
    noise = noisy(values, 37) - values
    noise[0] = 0
    np.save(tmp_path / "labels.npy", before.argmax(1))
    pair = sides({"logits": before}, {"logits": after + noise})
    analysis = compare(*pair, "--labels", tmp_path / "labels.npy")
    assert analysis["outputs"][0]["worst_slice"]["sqnr_db"] < 5
    assert (status(analysis), analysis["accuracy"]["candidate"]) == ("fine", 31 / 32)
    assert "falls" not in analysis["verdict"]["summary"]
    low, high = analysis["accuracy_interval"]["drop"]
    assert low < 0 < 1 / 32 < high


def test_a_good_sqnr_does_not_excuse_changed_answers(compare, sides):
    before, after = with_ties(logits(100), 12)
    analysis = compare(*sides({"logits": before}, {"logits": after}))
    assert analysis["outputs"][0]["sqnr_db"] > 50
    assert status(analysis) == "degraded"
    assert analysis["verdict"]["headline"] == "The top class is the same in only 88.0% of cases."


def test_two_ties_in_twenty_do_not_condemn_a_close_model(compare, sides):
    before, after = with_ties(logits(20), 2)
    assert status(compare(*sides({"logits": before}, {"logits": after}))) == "inconclusive"


def test_the_same_answers_are_never_broken(compare, sides):
    assert (
        status(compare(*sides({"logits": logits(100)}, {"logits": logits(100) + 50}))) == "degraded"
    )


def test_agreeing_logits_hide_no_other_output(compare, sides, rng):
    reference = {"logits": logits(100), "depth": rng.normal(size=(100, 6))}
    pair = sides(reference, {**reference, "depth": noisy(reference["depth"], 3.5)})
    analysis = compare(*pair)
    assert (status(analysis), analysis["verdict"]["headline"]) == (
        "degraded",
        "Output 'depth' has lost accuracy.",
    )
    chosen = compare(*pair, "--main-output", "logits", "--fail-if", "sqnr_db<30")
    assert (status(chosen), [each["main"] for each in chosen["outputs"]]) == (
        "identical",
        [True, False],
    )

    lacking = compare(*sides(reference, {"logits": noisy(logits(100), 40)}))
    assert (status(lacking), lacking["verdict"]["headline"]) == (
        "degraded",
        "The candidate has no output 'depth'.",
    )


def test_a_main_output_must_exist(refusal, cnn):
    assert "Choose from logits" in refusal(cnn.path, cnn.path, "--main-output", "logit")


@pytest.mark.parametrize("name", ["output", "logits"])
@pytest.mark.parametrize("centres", [[20, 30, 60, 150], [5, -5, 8, 9, -3, 4, 150]])
def test_a_regressor_is_judged_by_its_error(compare, sides, rng, name, centres):
    boxes = np.array(centres) + 4 * rng.normal(size=(200, len(centres)))
    pair = sides({name: boxes}, {name: np.minimum(boxes, 89) + rng.normal(size=boxes.shape) / 9})
    analysis = compare(*pair)
    assert (status(analysis), analysis["outputs"][0]["task"]) == ("degraded", "none")
    assert status(compare(*pair, "--task", "regression")) == "degraded"


def test_an_embedding_whose_greatest_value_moves_is_no_bad_classifier(compare, sides, rng):
    vectors = 1 + rng.normal(size=(100, 256)) / 30
    analysis = compare(*sides({"output": vectors}, {"output": noisy(vectors, 30)}))
    assert (status(analysis), analysis["outputs"][0]["agreement"]) == ("fine", None)


def test_a_lone_output_that_behaves_like_logits_is_a_classifiers(compare, sides):
    analysis = compare(*sides({"y": logits(100)}, {"y": noisy(logits(100), 18)}))
    assert (status(analysis), analysis["outputs"][0]["task"]) == ("fine", "classification")


def test_random_inputs_neither_clear_nor_condemn_a_calibrated_model(compare, cnn):
    twin = cnn.quantize("verdicts", per_channel=True)
    analysis = compare(cnn.path, twin, "--no-diagnosis")
    assert (status(analysis), analysis["gaps"][0]["kind"]) == ("inconclusive", "random-inputs")
    assert "--data" in analysis["gaps"][0]["next_step"]
    on_data = cnn.path, twin, *cnn.data, "--task", "regression"
    assert status(compare(*on_data)) == "fine"
    assert status(compare(*on_data, "--samples", 2)) == "inconclusive"
    assert status(compare(cnn.path, cnn.path)) == "identical"


@pytest.mark.parametrize(
    ("sqnr_db", "samples", "condition", "exit_status"),
    [
        (200, 20, "status!=fine", 0),
        (40, 20, "status != fine", 0),
        (18, 20, "status!=fine", 1),
        (18, 20, "status==broken", 0),
        (-9, 100, "status==broken", 1),
        (40, 20, "status<fine", 2),
        (40, 20, "status!=good", 2),
        (40, 20, "faulty_layers>0", 0),
    ],
)
def test_gates_on_the_status(quantscope, sides, sqnr_db, samples, condition, exit_status):
    pair = sides({"logits": logits(samples)}, {"logits": noisy(logits(samples), sqnr_db)})
    result = quantscope("compare", *pair, "--fail-if", condition, "--quiet")
    assert result.returncode == exit_status, result.stderr


def test_cause_and_remedy_have_their_own_lines(compare, demo):
    pair = demo / "float.onnx", demo / "quantized.onnx", "--data", demo / "images"
    headline, *lines = compare(*pair)["verdict"]["summary"].splitlines()
    assert len(headline) < 60
    assert any(line.startswith("The main cause is uneven-weights") for line in lines)
    assert any(line.startswith("Remedy: Give the weights") for line in lines)
    assert (
        "\nNo cause is named: --no-diagnosis"
        in compare(*pair, "--no-diagnosis")["verdict"]["summary"]
    )


def test_an_inconclusive_bundle_opens_again(quantscope, compare, cnn, tmp_path):
    analysis = compare(cnn.path, cnn.quantize("verdicts"), "-o", tmp_path / "out")
    again = json.loads(quantscope("report", tmp_path / "out", "--format", "json").stdout)
    assert (status(again), again["gaps"]) == ("inconclusive", analysis["gaps"])


def test_nan_in_the_data_is_never_fine(compare, cnn, tmp_path):
    batch = np.stack([sample["image"] for sample in cnn.samples])
    batch[7, 0, 0, 0, 0] = np.nan
    np.save(tmp_path / "nan.npy", batch)
    flags = "--data", tmp_path / "nan.npy", "--no-diagnosis"
    analysis = compare(cnn.path, cnn.quantize("verdicts"), *flags)
    assert (status(analysis), analysis["gaps"][0]["kind"]) == ("inconclusive", "wrong-inputs")


def test_an_output_that_cannot_be_compared_is_not_cleared(compare, tmp_path, rng):
    graph = """g (float[1, 4] x) => (float[1, 4] y, seq(float[1, 4]) rest) {
        y = Mul(x, gain) rest = SequenceConstruct(x) }"""
    pair = [models.save(models.parse(graph, gain=k), tmp_path / f"{k}.onnx") for k in (1.0, 1.001)]
    np.save(tmp_path / "x.npy", np.float32(rng.normal(size=(20, 4))))
    analysis = compare(*pair, "--data", tmp_path / "x.npy")
    assert (status(analysis), analysis["gaps"][0]["kind"]) == ("inconclusive", "unread-output")
    assert status(compare(*pair, "--data", tmp_path / "x.npy", "--main-output", "y")) == "fine"
