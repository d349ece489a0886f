"""Sets `compare`'s verdicts against the truth, on real models with good and bad quantizations.

usage: verdicts.py QUANTSCOPE CORPUS RESNETS SEED [NAME...]

The seed deals 300 samples: 100 to judge on, of which the first 32 are judged by themselves too, and
200 for the true agreement. ONNX Runtime's quantizer calibrates on mirror images of the 100.
"""

import json
import logging
import subprocess
import sys
import tempfile
import wave
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper, version_converter
from onnxruntime import quantization
from onnxruntime.quantization import QuantType
from PIL import Image

from accuracy_steps import outputs_of
from task_figures import Outputs, mask_iou, top1, yolox_f1
from workload import MEAN, STD, Reader, cropped, letterboxed

Array = NDArray[np.floating[Any]]

SAMPLE_COUNTS = 32, 100
LEAST_FINE, MOST_BROKEN, MOST_INCONCLUSIVE = 0.93, 0.95, 0.15


@dataclass(frozen=True)
class Case:
    model: Path
    prepare: Callable[[int], Array]  # one of the 300 samples, without its batch axis
    truth: Callable[[Outputs, Outputs], float] = top1


@dataclass(frozen=True)
class Trial:
    title: str
    truth: float
    statuses: dict[int, str]  # by the number of samples


def mfccs(speech: Array, index: int) -> Array:
    """One second as MLPerf Tiny's keyword spotter takes it: 49 frames of 10 coefficients."""
    clip = speech[index * 3100 :][:16000]
    frames = np.lib.stride_tricks.sliding_window_view(clip / np.abs(clip).max(), 480)[::320]
    spectra = np.abs(np.fft.rfft(frames * np.hanning(481)[:-1], 512))
    mels = 1127 * np.log1p(np.fft.rfftfreq(512, 1 / 16000) / 700)
    edges = 1127 * np.linspace(np.log1p(20 / 700), np.log1p(4000 / 700), 42)
    bands = np.array([np.interp(mels, edges[i : i + 3], [0, 1, 0]) for i in range(40)])
    cosines = np.cos(np.pi / 40 * np.outer(np.arange(40) + 0.5, np.arange(10))) * np.sqrt(2 / 40)
    return np.asarray(np.log(spectra @ bands.T + 1e-6) @ cosines)[..., None]


def cases_in(corpus: Path, resnets: Path) -> dict[str, Case]:
    photos = sorted(corpus.glob("imagenet300/*.jpg"))
    with wave.open(str(corpus / "audio/speech_16k.wav")) as file:
        speech = np.frombuffer(file.readframes(file.getnframes()), "<i2").astype(np.float64)

    def resized(index: int, width: int, height: int, mode: str = "RGB") -> Array:
        image = Image.open(photos[index]).convert(mode).resize((width, height))
        return np.atleast_3d(np.asarray(image, np.float64))

    def planes(pixels: Array, mean: Any = 0, std: Any = 1) -> Array:
        return np.asarray((pixels - mean) / std).transpose(2, 0, 1)

    def imagenet(index: int) -> Array:
        return planes(cropped(photos[index]), MEAN, STD)

    def caffe(index: int) -> Array:
        return planes(cropped(photos[index])[..., ::-1], (104, 117, 123))

    made, derived = corpus / "float", corpus / "derived"
    return {
        "resnet8": Case(made / "mlperf_resnet8.onnx", lambda i: resized(i, 32, 32)),
        "keywords": Case(made / "mlperf_kws.onnx", lambda i: mfccs(speech, i)),
        "mnist": Case(made / "mnist_opset8.onnx", lambda i: planes(resized(i, 28, 28, "L"))),
        "trash": Case(
            made / "trash_classifier.onnx", lambda i: planes(resized(i, 96, 96), MEAN, STD)
        ),
        "text_direction": Case(
            made / "ppocr_cls.onnx", lambda i: planes(resized(i, 192, 48), 127.5, 127.5)
        ),
        "text_mask": Case(
            made / "ppocr_v3_det.onnx", lambda i: planes(resized(i, 256, 256), MEAN, STD), mask_iou
        ),
        "selfie": Case(
            made / "selfie_segmentation.onnx", lambda i: resized(i, 256, 256) / 255, mask_iou
        ),
        "yolox": Case(made / "yolox_nano.onnx", lambda i: planes(letterboxed(photos[i])), yolox_f1),
        "squeezenet": Case(derived / "squeezenet_fp32.onnx", caffe),
        "efficientnet": Case(
            derived / "efficientnet_lite0.onnx", lambda i: planes(cropped(photos[i]), 127, 128)
        ),
        "resnet18": Case(resnets / "resnet18.onnx", imagenet),
        "resnet50": Case(resnets / "resnet50.onnx", imagenet),
    }


def quantizable(path: Path) -> onnx.ModelProto:
    """With its weights as initializers, in an opset that has a scale for each channel."""
    model = onnx.load(path)
    graph = model.graph
    for node in [each for each in graph.node if each.op_type == "Constant"]:
        graph.initializer.append(node.attribute[0].t)
        graph.initializer[-1].name = node.output[0]
        graph.node.remove(node)
    constants = {each.name for each in graph.initializer}
    for each in [each for each in graph.input if each.name in constants]:
        graph.input.remove(each)
    model.ir_version = max(model.ir_version, 7)
    opset = max(each.version for each in model.opset_import if not each.domain)
    del model.opset_import[:]  # PaddleOCR's detector lists ONNX's own twice
    model.opset_import.append(onnx.helper.make_opsetid("", opset))
    return version_converter.convert_version(model, 13) if opset < 13 else model


def with_one_scale_times(factor: float, path: Path, rng: np.random.Generator) -> onnx.ModelProto:
    model = onnx.load(path)
    scales = sorted(
        {node.input[1] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    )
    chosen = rng.choice(scales)
    scale = next(each for each in model.graph.initializer if each.name == chosen)
    scale.CopyFrom(
        numpy_helper.from_array(numpy_helper.to_array(scale) * np.float32(factor), chosen)
    )
    return model


def twins(source: Path, inputs: Array, rng: np.random.Generator) -> Iterator[tuple[str, Path]]:
    name = onnx.load(source).graph.input[0].name
    wide = {"activation_type": QuantType.QUInt16, "extra_options": {"UseQDQContribOps": True}}
    schemes: dict[str, tuple[int, dict[str, Any]]] = {
        "per channel": (32, {"per_channel": True}),
        "per tensor": (32, {}),
        "16-bit activations": (32, {"per_channel": True, **wide}),
        "7-bit, one sample": (1, {"per_channel": True, "reduce_range": True}),
    }
    for title, (count, options) in schemes.items():
        twin = source.with_name(f"{title}.onnx")
        quantization.quantize_static(
            source, twin, Reader({name: each} for each in inputs[:count]), **options
        )
        yield title, twin
    for title, factor in ("a range 6 times too narrow", 1 / 6), ("a range 30 times too wide", 30):
        twin = source.with_name("faulty.onnx")
        onnx.save(with_one_scale_times(factor, source.with_name("per channel.onnx"), rng), twin)
        yield title, twin


def run_case(name: str, case: Case, cli: str, seed: int, folder: Path) -> Iterator[Trial]:
    rng = np.random.default_rng([seed, *name.encode()])
    order = rng.permutation(300).tolist()
    inputs = np.stack([case.prepare(i)[None] for i in order]).astype(np.float32, order="C")
    judged, others = inputs[:100], inputs[100:]
    source, data = folder / "float.onnx", folder / "judged.npy"
    onnx.save(quantizable(case.model), source)
    np.save(data, judged)
    expected = outputs_of(source, others)
    mirrored = np.flip(judged, -1 if inputs.shape[2] <= 3 else -2) if name != "keywords" else judged
    for title, twin in twins(source, np.ascontiguousarray(mirrored), rng):
        truth = case.truth(expected, outputs_of(twin, others))
        line, statuses = f"{name:15}{title:27}{truth:6.3f}", {}
        for count in SAMPLE_COUNTS:
            flags = "--samples", count, "--no-diagnosis", "--json", "--quiet"
            command = map(str, (cli, "compare", source, twin, "--data", data, *flags))
            analysis = json.loads(subprocess.check_output(list(command)))
            output, statuses[count] = analysis["outputs"][0], analysis["verdict"]["status"]
            agreement = "none" if output["agreement"] is None else f"{output['agreement']:.3f}"
            line += f"   {statuses[count]:13}{agreement:>5}{output['sqnr_db']:6.1f} dB"
        print(line, flush=True)
        yield Trial(f"{name}, {title}", truth, statuses)


def missed_goals(trials: list[Trial]) -> Iterator[str]:
    for count in SAMPLE_COUNTS:
        print(f"\nOn {count} samples:")
        counts = Counter(each.statuses[count] for each in trials)
        for status, number in counts.most_common():
            truths = [each.truth for each in trials if each.statuses[count] == status]
            print(f"  {status:13}{number:3}, true agreement {min(truths):.3f} to {max(truths):.3f}")
        for each in trials:
            status = each.statuses[count]
            if (status == "fine" and each.truth < LEAST_FINE) or (
                status == "broken" and each.truth > MOST_BROKEN
            ):
                yield f"{each.title} is {status} on {count} samples, at {each.truth:.3f}"
        if count == max(SAMPLE_COUNTS) and counts["inconclusive"] > MOST_INCONCLUSIVE * len(trials):
            yield f"{counts['inconclusive']} of {len(trials)} are inconclusive on {count} samples"


def main(cli: str, corpus: Path, resnets: Path, seed: int, names: list[str]) -> None:
    logging.disable(logging.WARNING)  # advice to optimize the graph first
    cases, trials = cases_in(corpus, resnets), list[Trial]()
    print(f"{'':42} truth" + "".join(f"   {f'on {count} samples':27}" for count in SAMPLE_COUNTS))
    for name in names or cases:
        with tempfile.TemporaryDirectory() as folder:
            trials += run_case(name, cases[name], cli, seed, Path(folder))
    if missed := list(missed_goals(trials)):
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]), sys.argv[5:])
