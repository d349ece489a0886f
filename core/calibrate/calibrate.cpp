#include "core/calibrate/calibrate.h"

#include <algorithm>

#include "core/base/strings.h"
#include "core/calibrate/float_run.h"
#include "core/graph/operators.h"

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
  PartialCalibration result;
  for (const std::string& name : tensors) {
    const auto axis = axes.find(name);
    result.fitted.tensors.try_emplace(
        name, axis == axes.end() ? std::nullopt : std::optional(axis->second));
  }
  result.held_out = result.fitted;
  const size_t first = shard.first(samples.size());
  const size_t count = shard.end(samples.size()) - first;
  // Those that are held out come last.
  const auto index_at = [&](size_t turn) { return (first + turn + held_out) % samples.size(); };
  const auto part_at = [&](size_t turn) -> Observations& {
    return index_at(turn) < held_out ? result.held_out : result.fitted;
  };
  const FloatRun run(model, tensors, samples, host);
  run.visit(first + held_out, count, "Calibrating",
            [&](size_t turn, const std::string& name, const Tensor& tensor) {
              part_at(turn).tensors.at(name).add(first + turn, tensor);
            });
  for (size_t turn = 0; turn < count; ++turn) {
    ++part_at(turn).samples;
    result.sample_checksums.push_back(samples.checksum(index_at(turn)));
  }
  if (const std::optional<Provider> provider = host.runtime.provider())
    note_provider(*provider, run.runner(), remarks);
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
