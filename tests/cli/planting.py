"""Plants each cause at a random place in a model that ONNX Runtime quantizes.

usage: planting.py QUANTSCOPE CORPUS SEEDS [CAUSE...]     prints how often each is found
"""

import itertools
import json
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime.quantization import QuantType
from onnxruntime.transformers.float16 import convert_float_to_float16

import hosts
import models
import oracle

# A fault that costs less does not reach the outputs, and is planted again elsewhere.
LEAST_LOSS_DB = 6
FINE_DB = 15
MOST_DRAWS = 8
TARGETS = ["tidl-pow2", "dpu"]
CAUSES = """shared-scale input-mismatch clipping outlier-range weak-calibration uneven-weights
outlier-channels fp16-overflow accumulator-saturation mask-in-range bias-overflow degenerate-range
wasted-range dropped-activation diffuse-noise needs-more-bits sensitive-op target-requantized
backend-fault""".split()


@dataclass
class Case:
    reference: onnx.ModelProto
    quantized: onnx.ModelProto
    tensor: str | None = None  # none for a global cause
    flags: tuple = ()
    is_half: bool = False


def layer_of(host, tensor):
    """A layer is named after the last tensor of its Relu or Clip."""
    readers = host.readers(tensor)
    is_clamped = len(readers) == 1 and readers[0].op_type in ("Relu", "Clip")
    return readers[0].output[0] if is_clamped else tensor


class Planter:
    def __init__(self, program, host, folder):
        self.program, self.host, self.folder = program, host, folder
        self.sound = self.quantize(host.model)
        self.sound_db = self.sqnr_db(Case(host.model, self.sound))
        self.rng = None

    def quantize(self, model, samples=None, **options):
        source, target = models.save(model, self.folder / "source.onnx"), self.folder / "made.onnx"
        options = {"per_channel": True} | options
        return onnx.load(
            models.quantize(source, target, samples or self.host.calibration, **options)
        )

    def sqnr_db(self, case):
        """Of the worst output."""
        # The runtime shows neither a target's arithmetic nor an overflow of float16.
        if case.flags or case.is_half:
            outputs = self.compare(case, "--no-diagnosis")["outputs"]
            return min(-200 if each["new_non_finite"] else each["sqnr_db"] for each in outputs)
        samples = self.host.samples[:16]
        expected, actual = (oracle.run(each, samples) for each in (case.reference, case.quantized))
        figures = [oracle.sqnr_db(expected[name], actual[name]) for name in expected]
        return float(np.min(np.nan_to_num(figures, nan=-200)))

    def compare(self, case, *flags):
        command = [self.program, "compare", *self.save(case), *flags, "--json", "--quiet"]
        return json.loads(subprocess.check_output(command))

    def pick(self, names):
        return names[self.rng.integers(len(names))] if names else None

    def encoded(self, names):
        constants = models.constants(self.sound)
        return [name for name in names if f"{name}_scale" in constants]

    def with_encoding(self, tensor, scale=lambda old: old, zero_point=lambda old: old):
        """The biases keep their own scales, and so their values."""
        old = models.constants(self.sound)
        changed = {
            f"{tensor}_scale": scale(old[f"{tensor}_scale"]),
            f"{tensor}_zero_point": zero_point(old[f"{tensor}_zero_point"]),
        }
        quantized = models.with_constants(self.sound, **changed)
        return Case(self.host.model, quantized, layer_of(self.host, tensor))

    def any_activation(self):
        host = self.host
        return self.pick(self.encoded(host.outputs_of("Relu") + host.outputs_of("Conv")))

    def detour(self, steps, tensor, **constants):
        model = self.host.with_detour(tensor, steps, **constants)
        return Case(model, self.quantize(model), "planted_fault")

    def clipping(self):
        return self.with_encoding(self.any_activation(), lambda old: old / self.rng.uniform(6, 16))

    def outlier_range(self):
        host = self.host
        tensor = self.pick(self.encoded(host.feature_maps()))
        return self.with_encoding(tensor, lambda old: old * self.rng.uniform(30, 100))

    def degenerate_range(self):
        scale = self.pick([0, 1e-42, np.inf, 1e-12])
        return self.with_encoding(self.any_activation(), lambda _: scale)

    def dropped_activation(self):
        tensor = self.pick(self.encoded(self.host.outputs_of("Relu")))
        return self.with_encoding(tensor, lambda old: 2 * old, lambda _: 0)

    def wasted_range(self):
        tensor = self.pick(self.host.feature_maps())
        top = self.host.values[tensor].max()
        # The gate is shut far below 0, where a second operand takes a few of the values.
        steps = [
            ("Mul", "in gain", "scaled", {}),
            ("Add", "scaled depths", "fault", {}),
            ("HardSigmoid", "fault", "gate", {"alpha": 1.0, "beta": 0.0}),
            ("Mul", "gate top", "out", {}),
        ]
        depths = np.zeros(self.host.values[tensor].shape[-2:])
        depths.flat[:: max(depths.size // 3, 1)] = -self.rng.uniform(60, 150)
        return self.detour(steps, tensor, gain=1 / top, depths=depths, top=top)

    def shared_scale(self):
        tensor = self.pick(self.host.feature_maps())
        steps = [
            ("Split", "in", "a b", {"axis": 1}),
            ("Mul", "a gain", "large", {}),
            ("Concat", "large b", "fault", {"axis": 1}),
            ("Split", "fault", "c d", {"axis": 1}),
            ("Mul", "c inverse", "small", {}),
            ("Concat", "small d", "out", {"axis": 1}),
        ]
        gain = self.rng.uniform(60, 640)
        return self.detour(steps, tensor, gain=gain, inverse=1 / gain)

    def needs_more_bits(self):
        tensor = self.pick(self.host.feature_maps())
        steps = [("Add", "in level", "fault", {}), ("Add", "fault back", "out", {})]
        level = self.host.values[tensor].max() * self.rng.uniform(30, 80)
        return self.detour(steps, tensor, level=level, back=-level)

    def sensitive_op(self):
        tensor = self.pick(self.host.feature_maps())
        shape, top = self.host.values[tensor].shape[1:], self.host.values[tensor].max()
        steps = [
            ("Mul", "in gain", "scores", {}),
            ("Reshape", "scores flat", "row", {}),
            ("Softmax", "row", "fault", {"axis": -1}),
            ("Reshape", "fault shape", "weights", {}),
            ("Mul", "weights count", "gate", {}),
            ("Mul", "in gate", "out", {}),
        ]
        sizes = {
            "flat": np.array([1, -1]),
            "shape": np.array(shape),
            "count": float(np.prod(shape)),
        }
        return self.detour(steps, tensor, gain=0.3 / top, **sizes)

    def mask_in_range(self):
        softmax = self.pick(self.host.outputs_of("Softmax"))
        if not softmax:
            return None
        tensor = self.host.writer(softmax).input[0]
        length = self.host.values[tensor].shape[-1]
        mask = np.zeros(length)
        mask[self.rng.choice(length, max(length // 10, 1))] = self.pick([-1e4, -1e9, -3.4e38])
        case = self.detour([("Add", "in mask", "out", {})], tensor, mask=mask)
        return replace(case, tensor="planted_out")

    def with_gains(self, gains, **options):
        tensor = self.pick(self.host.between_convolutions())
        if not tensor:
            return None
        model = self.host.with_gains(tensor, gains(self.host.values[tensor].shape[2]))
        return Case(model, self.quantize(model, **options), tensor)

    def outlier_channels(self):
        return self.with_gains(lambda count: np.where(self.rng.permutation(count) < 2, 100.0, 1.0))

    def uneven_weights(self):
        return self.with_gains(
            lambda count: 10 ** self.rng.uniform(-2, 1, count), per_channel=False
        )

    def bias_overflow(self):
        tensor = self.pick(self.host.feature_maps())
        conv, constants = self.host.conv_behind(tensor), models.constants(self.host.model)
        weight, bias = (constants[name].copy() for name in conv.input[1:])
        channels = self.rng.permutation(len(bias))[: max(len(bias) // 8, 1)]
        weight[channels] *= 1e-9
        bias[channels] = self.host.values[tensor].max() / 3
        model = models.with_constants(
            self.host.model, **{conv.input[1]: weight, conv.input[2]: bias}
        )
        as_before_1_21 = {"QDQDisableWeightAdjustForInt32Bias": True}
        return Case(model, self.quantize(model, extra_options=as_before_1_21), tensor)

    def fp16_overflow(self):
        tensor = self.pick(self.host.feature_maps())
        steps = [
            ("Mul", "in gain", "large", {}),
            ("Mul", "large large", "fault", {}),
            ("Sqrt", "fault", "root", {}),
            ("Div", "root gain", "out", {}),
        ]
        gain = self.rng.uniform(600, 3000) / self.host.values[tensor].max()
        model = self.host.with_detour(tensor, steps, gain=gain)
        half = convert_float_to_float16(models.with_constants(model), keep_io_types=True)
        return Case(model, half, "planted_fault", is_half=True)

    def input_mismatch(self):
        factor = self.pick([255, 1 / 255])
        name = self.pick(list(self.host.samples[0]))
        samples = [each | {name: np.float32(each[name] * factor)} for each in self.host.calibration]
        return Case(self.host.model, self.quantize(self.host.model, samples), name)

    def weak_calibration(self):
        """On one flat picture, whose darkest and brightest pixel give the input its range."""
        sample = {}
        for name, photo in self.pick(self.host.calibration).items():
            sample[name] = np.float32(
                photo.mean() + (photo - photo.mean()) * self.rng.uniform(0.02, 0.2)
            )
            everything = [each[name] for each in self.host.calibration]
            sample[name].flat[[0, -1]] = np.min(everything), np.max(everything)
        return Case(self.host.model, self.quantize(self.host.model, [sample]))

    def diffuse_noise(self):
        """Every layer's weights are rounded to 4 or 5 bits."""
        quantized, constants = self.sound, models.constants(self.sound)
        changed = {}
        for name, codes in constants.items():
            if name.endswith("_quantized") and codes.dtype == np.int8 and codes.ndim > 1:
                factor, scale = self.rng.uniform(12, 20), name.removesuffix("quantized") + "scale"
                changed |= {name: np.round(codes / factor), scale: constants[scale] * factor}
        return Case(self.host.model, models.with_constants(quantized, **changed))

    def backend_fault(self):
        tensor = self.any_activation()
        quantized = models.with_constants(self.sound)
        assumed = models.constants(quantized)[f"{tensor}_scale"] * self.pick([0.25, 3.0])
        quantized.graph.initializer.append(numpy_helper.from_array(np.float32(assumed), "assumed"))
        for node in quantized.graph.node:
            if node.op_type == "QuantizeLinear" and node.name == f"{tensor}_QuantizeLinear":
                node.input[1] = "assumed"
        return Case(self.host.model, quantized, layer_of(self.host, tensor))

    def accumulator_saturation(self):
        """A layer takes the mean of each channel and its copy, whose codes are near the top."""
        tensor = self.pick(self.host.feature_maps())
        channels = self.host.values[tensor].shape[2]
        steps = [
            ("Mul", "in minus", "flipped", {}),
            ("Gather", "flipped order", "twice", {"axis": 1}),
            ("Conv", "twice weight", "fault", {}),
            ("Mul", "fault minus", "out", {}),
        ]
        weight = np.eye(channels).repeat(2, axis=1)[..., None, None] / 2
        order = np.arange(channels).repeat(2)
        model = self.host.with_detour(tensor, steps, minus=-1.0, weight=weight, order=order)
        quantized = self.quantize(model, activation_type=QuantType.QUInt8)
        return Case(model, quantized, "planted_fault", ("--target", "x86-avx2"))

    def target_requantized(self):
        """Weights with a scale for each channel, and a target that has one for all."""
        case = self.with_gains(lambda count: np.where(self.rng.random(count) < 0.5, 0.1, 1.0))
        return case and replace(case, tensor=None, flags=("--target", self.pick(TARGETS)))

    def plant(self, cause, seed):
        """None if the model has no place for it, or none where it does harm."""
        self.rng = np.random.default_rng([seed, CAUSES.index(cause)])
        for _ in range(MOST_DRAWS):
            case = getattr(self, cause.replace("-", "_"))()
            if not case or self.sqnr_db(case) < min(self.sound_db - LEAST_LOSS_DB, FINE_DB):
                return case
        return None

    def save(self, case):
        """The arguments of `compare`."""
        samples, data = self.host.samples, self.folder / "samples.npz"
        np.savez(data, **{name: np.stack([each[name] for each in samples]) for name in samples[0]})
        reference = models.save(case.reference, self.folder / "float.onnx")
        return (
            reference,
            models.save(case.quantized, self.folder / "quantized.onnx"),
            "--data",
            data,
            *case.flags,
        )


def is_right(findings, cause, case):
    first = findings[0] if findings else {"cause": None}
    return first["cause"] == cause and case.tensor in (None, first["tensors"][0])


# Most rules were shaped on the seeds before this one.
FIRST_SEED = 2


def main(program, corpus, seeds, causes):
    planted, found = Counter(), Counter()
    for name in hosts.FEEDS:
        with tempfile.TemporaryDirectory() as folder:
            planter = Planter(program, hosts.Host.of_corpus(corpus, name), Path(folder))
            for cause, seed in itertools.product(causes, range(FIRST_SEED, FIRST_SEED + seeds)):
                if not (case := planter.plant(cause, seed)):
                    continue
                findings = planter.compare(case)["findings"]
                planted[cause, name] += 1
                found[cause] += is_right(findings, cause, case)
                if not is_right(findings, cause, case):
                    named = [f"{each['cause']} at {each['tensors'][0]}" for each in findings]
                    print(f"{name}, seed {seed}: {cause} at {case.tensor} gave {named}", flush=True)
    print(f"\n{'':24}models  cases  right")
    for cause in causes:
        counts = [count for (each, _), count in planted.items() if each == cause]
        print(f"{cause:24}{len(counts):6}{sum(counts):7}{found[cause]:7}")
    print(f"{'all':30}{planted.total():7}{found.total():7}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4:] or CAUSES)
