"""A slice of the seeded suite. `./dev bench causes` runs it whole."""

import pytest

import hosts
import planting
from conftest import CLI

# The demo's model has no Softmax. Its own weights are so uneven that they outweigh the other two.
NOT_IN_THE_DEMO = {"mask-in-range", "uneven-weights", "target-requantized"}
CASES = [("corpus", cause) for cause in planting.CAUSES]
CASES += [("demo", cause) for cause in planting.CAUSES if cause not in NOT_IN_THE_DEMO]


@pytest.fixture(scope="module")
def planter(request, demo, tmp_path_factory):
    if request.param == "demo":
        host = hosts.Host.of_demo(demo)
    else:
        corpus = request.getfixturevalue("test_data") / "corpus"
        host = hosts.Host.of_corpus(corpus, "float/mlperf_resnet8")
    return planting.Planter(CLI, host, tmp_path_factory.mktemp("planted"))


@pytest.mark.parametrize(("planter", "cause"), CASES, indirect=["planter"], scope="module")
def test_the_first_finding_is_the_planted_cause(compare, quantize, planter, cause):
    case = planter.plant(cause, seed=0)
    reference, _, *data = arguments = planter.save(case)
    findings = compare(*arguments)["findings"]
    assert planting.is_right(findings, cause, case), findings

    proof = findings[0]["proof"]
    outputs = quantize(reference, *data[:2], *findings[0]["remedy"]["args"]).analysis["outputs"]
    figure = (outputs[0]["worst_slice"] if proof["of_slice"] else outputs[0])["sqnr_db"]
    assert figure == pytest.approx(proof["after_db"], abs=0.5)
