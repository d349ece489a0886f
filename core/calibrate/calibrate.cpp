#include "core/calibrate/calibrate.h"

#include <algorithm>

#include "core/base/strings.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/operators.h"
#include "core/graph/transformer/masks.h"
#include "core/run/padding.h"
#include "core/run/segments.h"
#include "core/run/tap.h"
#include "core/samples/sample_order.h"

namespace quantscope::calibrate {
namespace {

void note_provider(const Provider& provider, const Runner& runner, Remarks& remarks) {
  std::string note = "Calibration ran on " + provider.name;
  if (const std::optional<Placement> placed = runner.placement();
      placed && !placed->on_cpu.empty()) {
    note += ", which left " + counted(placed->on_cpu.size(), "node") + " to the CPU";
  }
  remarks.notes.push_back(note + ".");
}

PartialCalibration observe(const Model& model, const std::vector<std::string>& tensors,
                           const ByName<int64_t>& axes, const SampleSet& samples, size_t held_out,
                           Shard shard, const Host& host, Remarks& remarks) {
  Model sized = model;
  infer_types(sized, samples.load(0).inputs);
  const std::optional<Provider> provider = host.runtime.provider();
  const Tap tap(sized, tensors,
                {.segment_bytes = kHandySegment, .on_provider = provider.has_value()}, host);

  const Padding padding(tap.runner(), tensors);
  PartialCalibration result;
  ByName<size_t> steps;
  for (const std::string& name : tensors) {
    steps.emplace(name, steps.size());
    const auto axis = axes.find(name);
    result.fitted.tensors.try_emplace(
        name, axis == axes.end() ? std::nullopt : std::optional(axis->second));
  }
  result.held_out = result.fitted;
  const size_t first = shard.first(samples.size());
  const size_t count = shard.end(samples.size()) - first;
  SampleOrder order;
  order.run(host.workers, tap.threads(), count, [&](size_t turn) {
    const size_t index = (first + turn + held_out) % samples.size();
    Observations& seen = index < held_out ? result.held_out : result.fitted;
    const Sample sample = samples.load(index);
    const Padding::Filter real_part = padding.in(sample.inputs);
    tap.run(sample, [&](const std::string& name, const Tensor& whole) {
      if (whole.type() != ElementType::float32) return;
      Tensor tensor = real_part(name, whole);
      // Masked scores stay in, as it is by them that a mask is found and kept out of 8 bits.
      if (tensor.size() < whole.size() && std::ranges::min(whole.values<float>()) <= kMildestMask)
        tensor = whole;
      if (tensor.size() == 0) return;
      order.enter(turn, steps.at(name));
      seen.tensors.at(name).add(first + turn, tensor);
      order.leave(turn);
    });
    order.enter(turn, SampleOrder::kLastStep);
    ++seen.samples;
    result.sample_checksums.push_back(samples.checksum(index));
    host.progress.report("Calibrating", turn + 1, count);
  });
  if (provider) note_provider(*provider, tap.runner(), remarks);
  return result;
}

}  // namespace

ByName<int64_t> channel_axes(const Graph& graph) {
  const GraphIndex index(graph);
  ByName<int64_t> axes;
  const auto has_channels_first = [&](const std::string& name) {
    const auto found = axes.find(name);
    return found != axes.end() && found->second == 1;
  };
  for (const Node& node : graph.nodes) {
    if (const std::optional<LinearLayer> layer = LinearLayer::of(node, index)) {
      axes[layer->input(graph)] = axes[layer->output(graph)] = layer->channel_axis();
      continue;
    }
    const Shape* shape = graph.shape(node.outputs[0]);
    const bool mixes_axes = is_one_of(node.op_type, {"Transpose", "MatMul"}) ||
                            (reshapes(node.op_type) && shape && shape->size() != 2);
    if (shape && shape->size() >= 2 && (*shape)[1] > 0 && !mixes_axes &&
        std::ranges::any_of(node.inputs, has_channels_first)) {
      axes.emplace(node.outputs[0], 1);
    }
  }
  // Every channel costs a kilobyte, and a flattened map is not made of channels.
  constexpr int64_t kMostChannels = 16384;
  for (auto& [name, axis] : axes) {
    const Shape* shape = graph.shape(name);
    if (axis == 1 && shape && shape->size() == 2 && (*shape)[1] > kMostChannels) axis = -1;
  }
  return axes;
}

Statistics gather_statistics(const Model& model, const std::vector<std::string>& tensors,
                             const ByName<int64_t>& axes, const SampleSet& samples,
                             const Host& host, Remarks& remarks) {
  return observe(model, tensors, axes, samples, 0, {}, host, remarks).finish().all;
}

PartialCalibration calibrate(const Model& model, const std::vector<std::string>& tensors,
                             const DataSplit& split, Shard shard, const Host& host,
                             Remarks& remarks) {
  return observe(model, tensors, channel_axes(model.graph), split.calibration(), split.held_out(),
                 shard, host, remarks);
}

}  // namespace quantscope::calibrate
