"""`./dev bench`: speed and accuracy beside the peers, diagnosis, passes, targets and the page."""

import hashlib
import os
from pathlib import Path

import build
import toolchain
from shell import BUILD, CLI, HOME, ROOT, StepError, announce, run

SCRIPTS = ROOT / "tests/bench"


def _resnet(name: str) -> Path:
    script = SCRIPTS / "resnet.py"

    def install(folder: Path) -> None:
        tools = toolchain.python_environment("bench.txt", "the Hugging Face client")
        for each in ("resnet18", "resnet50", "resnet50_unfolded"):
            run(tools / "python", script, each, folder / f"{each}.onnx")

    return toolchain.provide(script, "ResNet-18 and ResNet-50", install) / f"{name}.onnx"


def _vit() -> Path:
    script = SCRIPTS / "vit.py"

    def install(folder: Path) -> None:
        run(toolchain.transformers(), script, folder / "vit.onnx")

    return toolchain.provide(script, "ViT-Base", install) / "vit.onnx"


def _workload(photos: Path | None) -> Path:
    """One for each source of photos, as the twin is calibrated on them."""
    model, script = _resnet("resnet50"), SCRIPTS / "workload.py"
    source = [photos.resolve()] if photos else []
    recipe = [script.read_text(), *source, *(sorted(photos.iterdir()) if photos else [])]
    folder = model.with_name(f"workload-{hashlib.sha256(str(recipe).encode()).hexdigest()[:10]}")
    if not (folder / "quantized.onnx").exists():
        announce("Quantizing ResNet-50")
        run(toolchain.python() / "python", script, model, folder, *source)
    return folder


def _photos_or_default(photos: Path | None) -> Path | None:
    if not photos and (data := os.environ.get("QUANTSCOPE_TEST_DATA")):
        photos = Path(data, "corpus/imagenet300")
    if photos and not photos.is_dir():
        raise StepError(f"{photos} is not a folder of photos")
    return photos


def _corpus() -> Path:
    data = os.environ.get("QUANTSCOPE_TEST_DATA")
    if not data:
        raise StepError("this benchmark takes its models from QUANTSCOPE_TEST_DATA: set it")
    return Path(data, "corpus")


def _program(name: str) -> Path:
    build.native(name)
    return next(path for path in (BUILD / "native").rglob(name) if path.is_file())


def _browser_environment() -> dict[str, str]:
    build.native("quantscope")
    build.web("page")
    return {**build.web_environment(), "QUANTSCOPE_BROWSER": str(toolchain.browser())}


def _minilm() -> Path:
    script = SCRIPTS / "minilm.py"

    def install(folder: Path) -> None:
        tools = toolchain.python_environment("bench.txt", "the Hugging Face client")
        run(tools / "python", script, folder / "minilm.onnx")

    return toolchain.provide(script, "MiniLM", install) / "minilm.onnx"


def _speed_cases() -> Path:
    script, corpus = SCRIPTS / "speed_case.py", _corpus()

    def install(folder: Path) -> None:
        models = {
            "resnet50": _resnet("resnet50"),
            "efficientnet": corpus / "derived/efficientnet_lite0.onnx",
            "yolox": corpus / "float/yolox_nano.onnx",
            "minilm": _minilm(),
        }
        for name, model in models.items():
            (folder / name).mkdir()
            run(
                toolchain.python() / "python",
                script,
                name,
                model,
                folder / name,
                corpus / "imagenet300",
            )

    return toolchain.provide(script, "four models, their twins and their samples", install)


def compare(runs: int, with_xslim: bool) -> None:
    if runs < 1:
        raise StepError("--runs must be at least 1")
    cases = sorted(_speed_cases().glob("[a-z]*"))
    xslim = toolchain.xslim() if with_xslim else "none"
    build.native("quantscope")
    announce("Comparing, calibrating and quantizing; keep the machine otherwise idle")
    run(toolchain.python() / "python", SCRIPTS / "side_by_side.py", CLI, runs, xslim, *cases)


def scale() -> None:
    case = _speed_cases() / "efficientnet"
    build.native("quantscope")
    announce("Growing samples, graphs and weights; keep the machine otherwise idle")
    run(toolchain.python() / "python", SCRIPTS / "scale.py", CLI, case)


def accuracy(with_xslim: bool) -> None:
    inputs = [_corpus(), _resnet("resnet18"), *([toolchain.xslim()] if with_xslim else [])]
    build.native("quantscope")
    announce("Quantizing and scoring; keep the machine otherwise idle")
    run(toolchain.python() / "python", SCRIPTS / "accuracy.py", CLI, *inputs)
    arguments = SCRIPTS / "language_accuracy.py", CLI, _corpus(), HOME / "language-models"
    run(toolchain.producers(), *arguments, env=toolchain.producers_environment())


def verdicts(seed: int) -> None:
    inputs = [CLI, _corpus(), _resnet("resnet18").parent, seed]
    build.native("quantscope")
    announce("Setting verdicts against the truth")
    run(toolchain.python() / "python", SCRIPTS / "verdicts.py", *inputs)


def causes() -> None:
    inputs = [CLI, _corpus()]
    build.native("quantscope")
    announce("Planting causes and looking for them")
    run(toolchain.python() / "python", ROOT / "tests/cli/planting.py", *inputs, 2)


def tune() -> None:
    inputs = [CLI, _corpus(), _vit(), _resnet("resnet18").parent]
    build.native("quantscope")
    announce("Diagnosing and tuning; keep the machine otherwise idle")
    run(toolchain.python() / "python", SCRIPTS / "hard_cases.py", *inputs)


def simplify(runs: int) -> None:
    models = [_resnet("resnet50_unfolded"), *sorted(_corpus().glob("float/*.onnx"))]
    peer = toolchain.python_environment("onnxslim.txt", "onnxslim")
    program = _program("passes_bench")
    build.native("quantscope")
    announce("Simplifying; keep the machine otherwise idle")
    run(peer / "python", SCRIPTS / "simplify.py", CLI, program, runs, *models)


def targets() -> None:
    inputs = [_program("targets_bench"), _corpus()]
    build.native("quantscope")
    announce("Auditing and simulating; keep the machine otherwise idle")
    run(toolchain.python() / "python", SCRIPTS / "targets.py", CLI, *inputs)


def dumps(gigabytes: float) -> None:
    if gigabytes < 0.1:
        raise StepError("--gigabytes must be at least 0.1")
    env = _browser_environment()
    announce("Measuring the memory that large dumps take")
    run(toolchain.python() / "python", SCRIPTS / "dump_memory.py", CLI, gigabytes, env=env)


def page(photos: Path | None) -> None:
    workload = _workload(_photos_or_default(photos))
    env = _browser_environment()
    announce("Measuring the page; keep the machine otherwise idle")
    run(toolchain.python() / "python", SCRIPTS / "page_costs.py", CLI, workload, env=env)


def browser(runs: int, samples: int) -> None:
    if runs < 1:
        raise StepError("--runs must be at least 1")
    if not 1 <= samples <= 256:
        raise StepError("--samples must be from 1 to 256")
    cases = sorted(_speed_cases().glob("[a-z]*"))
    env = _browser_environment()
    announce("Comparing in the page and in the CLI; keep the machine otherwise idle")
    script = SCRIPTS / "browser_speed.py"
    run(toolchain.python() / "python", script, CLI, runs, samples, *cases, env=env)


def kernels() -> None:
    program = _program("kernels_bench")
    announce("Measuring the statistics kernels")
    run(program)
