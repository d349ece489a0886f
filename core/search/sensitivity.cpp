// The exact model is cut into about √n segments, each with one session. A layer's trial starts
// from the exact values before its segment, runs a quantized copy of that segment alone, and goes
// on through the shared sessions.

#include "core/search/sensitivity.h"

#include <cmath>
#include <memory>

#include "core/base/error.h"
#include "core/encodings/writing/write.h"
#include "core/run/parts.h"
#include "core/run/runner.h"
#include "core/samples/sample_order.h"

namespace quantscope::search {
namespace {

/// A trial creates a session, which at most so many samples share.
constexpr size_t kLargestBatch = 8;

class Segments {
 public:
  Segments(const Model& model, const Runtime& runtime)
      : model_(model), index_(model.graph), boundaries_(model.graph), runtime_(runtime) {
    cut();
  }

  size_t size() const { return starts_.size() - 1; }

  /// The first and the last segment that a layer's encodings act in.
  std::pair<size_t, size_t> around(const quantize::PairedLayer& layer) const {
    size_t first = model_.graph.nodes.size();
    size_t last = 0;
    for (const std::string& tensor : layer.tensors) {
      const std::optional<size_t> last_read = boundaries_.last_read(tensor);
      if (!last_read) continue;
      const Node* node = index_.producer(tensor);
      first = std::min(first, node ? index_.position(*node) : 0);
      last = std::max(last, node ? index_.position(*node) : *last_read);
    }
    return {holding(first), holding(std::max(first, last))};
  }

  /// The part that takes the values to the end of the segment `last`.
  Model part_through(size_t last, const TensorMap& values) const {
    return boundaries_.part_up_to(starts_[last + 1], model_, index_, values);
  }

  /// Takes them there, with the runner of such a part.
  void advance(const Runner& runner, size_t last, TensorMap& values) const {
    boundaries_.advance(values, runner.run(values), starts_[last + 1]);
  }

  /// Through the exact segments from `first` up to `end`. Each must have run once before threads
  /// share it.
  void run(size_t first, size_t end, TensorMap& values) {
    for (size_t at = first; at < end; ++at) {
      if (at == shared_.size()) {
        const Model part = part_through(at, values);
        shared_.push_back(
            std::make_unique<Runner>(runtime_, part, part.graph.outputs, RunOptions()));
      }
      advance(*shared_[at], at, values);
    }
  }

 private:
  size_t holding(size_t node) const {
    const auto after =
        static_cast<size_t>(std::ranges::upper_bound(starts_, node) - starts_.begin());
    return std::min(after, size()) - 1;
  }

  void cut() {
    const std::vector<Node>& nodes = model_.graph.nodes;
    const auto length = static_cast<size_t>(std::sqrt(nodes.size())) + 1;
    size_t earliest = length;
    for (size_t at = 0; at < nodes.size(); ++at) {
      if (at >= earliest) earliest = starts_.emplace_back(at) + length;
      // No sequence can be handed from one session to the next.
      for (const std::string& name : nodes[at].outputs) {
        const std::optional<size_t> last_read = boundaries_.last_read(name);
        if (last_read && !holds_numbers(model_.graph, name))
          earliest = std::max(earliest, *last_read + 1);
      }
    }
    starts_.push_back(nodes.size());
  }

  const Model& model_;
  GraphIndex index_;
  Boundaries boundaries_;
  const Runtime& runtime_;
  std::vector<size_t> starts_ = {0};
  std::vector<std::unique_ptr<Runner>> shared_;
};

Model with_layer_quantized(Model part, const quantize::PairedLayer& layer,
                           const EncodedModel& quantized) {
  const Graph& from = quantized.model.graph;
  NameSet names(layer.tensors.begin(), layer.tensors.end());
  for (const size_t at : layer.nodes) {
    const Node& node = from.nodes[at];
    const auto own = std::ranges::find(part.graph.nodes, node.outputs, &Node::outputs);
    if (own == part.graph.nodes.end() ||
        (layer.constants.empty() && layer.dropped_activation != at))
      continue;
    *own = node;
    for (const std::string& name : node.inputs) {
      if (const Tensor* constant = from.constant(name))
        part.graph.constants[*names.insert(name).first] = *constant;
    }
  }
  Encodings encodings;
  for (const std::string& name : names) {
    const Encodings& all = quantized.encodings;
    if (all.tensors.contains(name)) encodings.tensors.emplace(name, all.tensors.at(name));
    if (all.nodes.contains(name)) encodings.nodes.emplace(name, all.nodes.at(name));
  }
  return write_encodings(std::move(part), encodings);
}

class ImpactMeter {
 public:
  ImpactMeter(const Model& exact, const EncodedModel& quantized,
              std::span<const quantize::PairedLayer> layers, const Criterion& criterion,
              const Host& host)
      : quantized_(quantized),
        layers_(layers),
        host_(host),
        segments_(exact, host.runtime),
        padding_(exact, host.runtime),
        starting_in_(segments_.size()) {
    for (size_t layer = 0; layer < layers.size(); ++layer) {
      errors_.emplace_back(criterion);
      starting_in_[segments_.around(layers[layer]).first].push_back(layer);
    }
  }

  std::vector<std::optional<ErrorFigures>> run(const SampleSet& samples) && {
    const size_t size = batch_size(samples.load(0).inputs);
    total_ = layers_.size() * ((samples.size() + size - 1) / size);
    for (size_t first = 0; first < samples.size(); first += size) {
      std::vector<Sample> batch;
      for (size_t at = first; at < std::min(first + size, samples.size()); ++at) {
        batch.push_back(samples.load(at));
      }
      measure(batch);
    }
    std::vector<std::optional<ErrorFigures>> impacts(layers_.size());
    for (size_t layer = 0; layer < layers_.size(); ++layer) {
      if (const std::optional<OutputError>& error = errors_[layer]) impacts[layer] = error->worst();
    }
    return impacts;
  }

 private:
  /// Runs a first sample through all segments, which creates their sessions.
  size_t batch_size(TensorMap values) {
    uint64_t most = 1;
    for (size_t segment = 0; segment < segments_.size(); ++segment) {
      segments_.run(segment, segment + 1, values);
      uint64_t bytes = 0;
      for (const auto& [name, tensor] : values) bytes += tensor.bytes().size();
      most = std::max(most, bytes);
    }
    // Each sample keeps its exact outputs and its values at one boundary, in half of the memory.
    return static_cast<size_t>(
        std::clamp<uint64_t>(host_.tensor_memory / (4 * most), 1, kLargestBatch));
  }

  void measure(std::span<const Sample> samples) {
    std::vector<TensorMap> batch;
    for (const Sample& sample : samples) batch.push_back(sample.inputs);
    const auto advance = [&](std::span<TensorMap> all, size_t first, size_t end) {
      SampleOrder().run(host_.workers, host_.workers.count(), all.size(),
                        [&](size_t index) { segments_.run(first, end, all[index]); });
    };
    std::vector<TensorMap> expected = batch;
    advance(expected, 0, segments_.size());
    for (size_t segment = 0; segment < segments_.size(); ++segment) {
      const std::vector<size_t>& layers = starting_in_[segment];
      SampleOrder order;
      order.run(host_.workers, host_.workers.count(), layers.size(), [&](size_t index) {
        attempt(layers[index], samples, batch, expected);
        order.enter(index, SampleOrder::kLastStep);
        host_.progress.report("Measuring each layer's impact", ++done_, total_);
      });
      advance(batch, segment, segment + 1);
    }
  }

  void attempt(size_t layer, std::span<const Sample> samples, std::span<const TensorMap> batch,
               std::span<const TensorMap> expected) {
    std::optional<OutputError>& error = errors_[layer];
    if (!error) return;
    const size_t last = segments_.around(layers_[layer]).second;
    try {
      const Model part =
          with_layer_quantized(segments_.part_through(last, batch[0]), layers_[layer], quantized_);
      const Runner runner(host_.runtime, part, part.graph.outputs, {});
      for (size_t index = 0; index < batch.size(); ++index) {
        TensorMap values = batch[index];
        segments_.advance(runner, last, values);
        segments_.run(last + 1, segments_.size(), values);
        error->add(samples[index], padding_.in(samples[index].inputs), expected[index], values);
      }
    } catch (const RuntimeError&) {
      error.reset();
    }
  }

  const EncodedModel& quantized_;
  std::span<const quantize::PairedLayer> layers_;
  const Host& host_;
  Segments segments_;
  Padding padding_;
  std::vector<std::vector<size_t>> starting_in_;    ///< the layers, by segment
  std::vector<std::optional<OutputError>> errors_;  ///< by layer
  size_t done_ = 0;
  size_t total_ = 0;
};

}  // namespace

std::vector<std::optional<ErrorFigures>> measure_impacts(
    const Model& exact, const EncodedModel& quantized,
    std::span<const quantize::PairedLayer> layers, const Criterion& criterion,
    const SampleSet& samples, const Host& host) {
  if (layers.empty() || exact.graph.nodes.empty())
    return std::vector<std::optional<ErrorFigures>>(layers.size());
  return ImpactMeter(exact, quantized, layers, criterion, host).run(samples);
}

}  // namespace quantscope::search
