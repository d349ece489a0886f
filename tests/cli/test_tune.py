"""`quantscope tune`, with its results scored by ONNX Runtime on samples of their own."""

import csv
import json

import numpy as np
import onnx
import pytest

import models
import oracle
from conftest import CLI
from quantized import Quantized
from stopping import stop

STEPS = [
    "start",
    "ranges",
    "equalization",
    "bias correction",
    "rounding",
    "16 bits",
    "float",
    "dynamic",
    "float16",
]
ANY_FORMAT = ("--allow", "float", "--allow", "dynamic", "--allow", "float16")


@pytest.fixture
def tune(quantscope, tmp_path):
    def run(*arguments, status=0):
        out = tmp_path / "tuned" / "out.onnx"
        result = quantscope("tune", *arguments, "-o", out, "--json", "--quiet")
        assert result.returncode == status, result.stderr
        tuned = Quantized(out, result.stdout)
        tuned.tuning = tuned.analysis["tuning"]
        [tuned.chosen] = [each for each in tuned.tuning["curve"] if each["chosen"]]
        return tuned

    return run


@pytest.fixture
def chain(bench, rng):
    """Four equal products, of which the third reads values that ride on a large level."""
    model = models.parse(
        """chain (float[1, 16, 32] x) => (float[1, 16, 32] y) {
            a = MatMul(x, w1) b = MatMul(a, w2) raised = Add(b, level)
            c = MatMul(raised, w3) y = MatMul(c, w4)
        }""",
        level=np.where(np.arange(32) == 0, 200.0, 0),
        **{
            f"w{i}": rng.normal(size=(32, 32)) / 6 * (np.arange(32) > 0)[:, None]
            for i in (1, 2, 3, 4)
        },
    )
    net = bench(model, rng.normal(size=(48, 1, 16, 32)))
    net.fresh = [{"x": each} for each in np.float32(rng.normal(size=(16, 1, 16, 32)))]
    net.twin = net.quantize("twin", per_channel=True)
    return net


def wide_tensors(tuned):
    return {
        name.removesuffix("_zero_point")
        for name, value in tuned.constants.items()
        if value.dtype == np.int16
    }


def test_the_least_that_meets_the_goal_is_widened(tune, chain):
    tuned = tune(chain.path, chain.twin, *chain.data, "--goal", "sqnr_db>=26")
    assert tuned.tuning["met"]
    assert tuned.sqnr_db(chain.model, chain.fresh) > 26
    assert wide_tensors(tuned) - {"level_quantized"} == {"raised"}
    assert tuned.chosen["cost"]["wide_share"] == 0.25
    assert tuned.chosen["cost"]["boundaries"] == 2
    assert tuned.chosen["cost"]["latency_ms"] > 0
    assert tuned.analysis["samples"] == 12
    assert tuned.tuning["search_samples"] == 36


@pytest.mark.parametrize("has_twin", [True, False])
@pytest.mark.parametrize("goal", [26, 45])
def test_the_config_makes_the_same_model(tune, quantize, chain, has_twin, goal):
    flags = *chain.data, *ANY_FORMAT, "--goal", f"sqnr_db>={goal}"
    tuned = tune(chain.path, *[chain.twin] * has_twin, *flags)
    again = quantize("-c", tuned.path.with_name("out_config.json"))
    expected, actual = (oracle.run(each.model, chain.fresh)["y"] for each in (tuned, again))
    assert oracle.sqnr_db(expected, actual) > 100


def test_an_unmet_goal_exits_1_with_the_best_after_trying_all(tune, chain):
    tuned = tune(
        chain.path, chain.twin, *chain.data, *ANY_FORMAT, "--goal", "sqnr_db>=150", status=1
    )
    curve = tuned.tuning["curve"]
    assert not tuned.tuning["met"]
    assert "is not met" in tuned.analysis["verdict"]["summary"]
    assert {each["step"] for each in curve} == set(STEPS) - {"equalization", "bias correction"}
    assert tuned.chosen["sqnr_db"] == max(each["sqnr_db"] for each in curve)
    with tuned.path.with_name("out_curve.csv").open() as file:
        assert [float(row["sqnr_db"]) for row in csv.DictReader(file)] == [
            each["sqnr_db"] for each in curve
        ]


def products_in_float(tuned):
    """Those with an operand that does not come from static integer codes."""
    nodes = tuned.model.graph.node
    coded = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    products = [node for node in nodes if node.op_type.startswith("MatMul")]
    return [node for node in products if not set(node.input) <= coded]


def test_it_stays_in_static_integers_unless_more_is_allowed(tune, chain):
    flags = chain.path, chain.twin, *chain.data, "--goal", "sqnr_db>=52"
    tuned = tune(*flags, status=1)
    assert not tuned.tuning["met"]
    assert {each["step"] for each in tuned.tuning["curve"]} <= set(STEPS[:6])
    assert products_in_float(tuned) == []

    tuned = tune(*flags, "--allow", "float16")
    assert tuned.chosen["step"] == "float16"
    assert {each["step"] for each in tuned.tuning["curve"]}.isdisjoint({"float", "dynamic"})
    assert tuned.sqnr_db(chain.model, chain.fresh) > 52


def test_a_broken_result_meets_no_goal(tune, chain):
    twin = onnx.load(chain.twin)
    ruined = models.with_constants(twin, y_scale=models.constants(twin)["y_scale"] / 1000)
    flags = chain.path, chain.save("ruined", ruined), *chain.data, "--goal", "sqnr_db>=-10"
    tuned = tune(*flags, "--time-budget", 1e-6, status=1)
    assert tuned.analysis["verdict"]["status"] == "broken"
    assert tuned.tuning["figure"] > -10
    assert not tuned.tuning["met"]

    # With time, the search does not stop at the broken model.
    assert tune(*flags).sqnr_db(chain.model, chain.fresh) > 10


def test_a_goal_that_is_met_changes_nothing(tune, cnn):
    twin = cnn.quantize("good", per_channel=True)
    tuned = tune(cnn.path, twin, *cnn.data, "--goal", "cosine>=0.99")
    assert [each["step"] for each in tuned.tuning["curve"]] == ["start"]
    expected, actual = (
        oracle.run(each, cnn.samples)["logits"] for each in (onnx.load(twin), tuned.model)
    )
    assert oracle.sqnr_db(expected, actual) > 60


def test_free_remedies_come_first_and_keep_the_scheme(tune, cnn, rng, tmp_path):
    images = rng.normal(size=(200, 1, 3, 16, 16)) + rng.uniform(-2, 2, size=(200, 1, 3, 1, 1))
    np.save(tmp_path / "images.npy", np.float32(images))
    twin = onnx.load(cnn.quantize("per_tensor"))
    spoiled = models.with_constants(twin, left_scale=models.constants(twin)["left_scale"] * 80)
    tuned = tune(
        cnn.path,
        cnn.save("spoiled", spoiled),
        "--data",
        tmp_path / "images.npy",
        "--goal",
        "sqnr_db>=25",
    )
    assert [each["step"] for each in tuned.tuning["curve"]] == ["start", "ranges"]
    assert all(
        value.size == 1 for name, value in tuned.constants.items() if name.endswith("_scale")
    )
    assert wide_tensors(tuned) == set()


def test_a_limit_on_wide_multiply_adds_holds(tune, chain):
    for share in (0, 0.5):
        tuned = tune(
            chain.path,
            chain.twin,
            *chain.data,
            "--goal",
            "sqnr_db>=150",
            *ANY_FORMAT,
            "--max-wide-share",
            share,
            status=1,
        )
        assert tuned.chosen["cost"]["wide_share"] <= share


def test_it_stays_within_what_the_target_allows(tune, audit, cnn):
    tuned = tune(
        cnn.path,
        cnn.quantize("for_dpu"),
        *cnn.data,
        "--target",
        "dpu",
        "--goal",
        "sqnr_db>=90",
        status=1,
    )
    assert {each["step"] for each in tuned.tuning["curve"]} == set(STEPS[:5])
    assert audit(tuned.path, "--target", "dpu")["audit"] == []


def test_accuracy_is_a_goal_with_labels(tune, demo):
    data = "--data", demo / "images", "--labels", demo / "labels.txt"
    tuned = tune(demo / "float.onnx", demo / "quantized.onnx", *data, "--goal", "accuracy_drop<=7")
    accuracy = tuned.analysis["accuracy"]
    assert tuned.tuning["figure"] == pytest.approx(
        100 * (accuracy["reference"] - accuracy["candidate"])
    )


def test_a_spent_budget_leaves_the_start(tune, chain):
    tuned = tune(
        chain.path,
        chain.twin,
        *chain.data,
        "--goal",
        "sqnr_db>=26",
        "--time-budget",
        1e-6,
        status=1,
    )
    assert (tuned.tuning["stopped"], tuned.chosen["step"]) == ("its time was up", "start")


def test_ctrl_c_keeps_the_best_so_far(chain, tmp_path):
    out = tmp_path / "out.onnx"
    flags = "--goal", "sqnr_db>=150", "-o", out, "--json"
    command = [CLI, "tune", chain.path, chain.twin, *chain.data, *flags]
    status, printed = stop(command, "Trying to equalize")
    assert status == 1
    assert json.loads(printed)["tuning"]["stopped"] == "it was interrupted"
    assert Quantized(out, printed).sqnr_db(chain.model, chain.fresh) > 5


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--goal", "sqnr_db<20"], "the worse a model is"),
        (["--goal", "speed>1"], "--goal 'speed>1'"),
        (["--goal", "accuracy_drop<1"], "Add --labels"),
        (["--time-budget", 0], "no length of time"),
        (["--max-wide-share", 25], "from 0 to 1"),
        (["--samples", 3], "too few"),
        (["--allow", "fp16"], "Use dynamic, float16 or float"),
        (["--allow", "dynamic", "--target", "tflite"], "static integers only"),
        (["--allow", "float", "--target", "dpu"], "static integers only"),
    ],
)
def test_mistakes_are_explained(quantscope, cnn, tmp_path, flags, message):
    result = quantscope("tune", cnn.path, *cnn.data, *flags, "-o", tmp_path / "out.onnx", "--quiet")
    assert result.returncode == 2
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_no_input_is_written_over(quantscope, chain):
    before = chain.twin.read_bytes()
    assert quantscope("tune", chain.path, chain.twin, *chain.data, "-o", chain.twin).returncode == 2
    assert chain.twin.read_bytes() == before
