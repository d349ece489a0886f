// Takes the layers in graph order, with the samples going through the float model and the draft
// side by side. The source and the draft must have the same nodes.

#include "core/quantize/algorithms/tune_weights.h"

#include <cmath>

#include "core/encodings/writing/write.h"
#include "core/graph/onnx/infer_types.h"
#include "core/quantize/algorithms/sequential_bias.h"
#include "core/run/padding.h"
#include "core/run/parts.h"
#include "core/run/segments.h"
#include "core/samples/sample_order.h"

namespace quantscope::quantize {
namespace {

constexpr size_t kMostSamples = 256;

/// The earlier tensor that the layer's result is added to, as in a residual block. Empty if none.
std::string skipped_tensor(const LinearLayer& layer, const GraphIndex& index) {
  const Graph& graph = index.graph();
  const std::string& result = layer.output(graph);
  const Node* sum = index.sole_reader(result);
  if (!sum || !sum->is("Add")) return "";
  const std::string& other = sum->input(sum->input(0) == result ? 1 : 0);
  const Node* writer = index.producer(other);
  return writer && writer < &layer.node(graph) ? other : "";
}

/// Both models' tensors, at one place after the other.
class Streams {
 public:
  /// `tensors` are all that will be asked for.
  Streams(const Model& source, const NameSet& tensors, const SampleSet& samples, const Host& host)
      : source_{source},
        boundaries_(source.graph, tensors),
        host_(host),
        exact_(inputs_of(samples)),
        noisy_(exact_) {
    std::vector<std::string> wanted = tensors_in_order(source.graph);
    std::erase_if(wanted, [&](const std::string& name) { return !tensors.contains(name); });
    const Runner runner(host.runtime, source, wanted, {.segment_bytes = kHandySegment});
    padding_.emplace(runner, wanted);
    for (const TensorMap& inputs : exact_) real_parts_.push_back(padding_->in(inputs));
  }

  /// Without padding. Nothing if the two sides differ in shape, as they may after a NonZero.
  BothSides at(size_t position, const std::string& tensor, const EncodedModel& draft) {
    BothSides both{advance(exact_, source_, position, tensor),
                   advance(noisy_, draft, position, tensor)};
    if (!std::ranges::equal(both.exact, both.noisy, {}, &Tensor::shape, &Tensor::shape)) return {};
    // The model's own inputs are handed on as they are.
    const auto encoding = draft.encodings.tensors.find(tensor);
    const bool is_unrounded = encoding != draft.encodings.tensors.end() &&
                              std::ranges::count(source_.model.graph.inputs, tensor) > 0;
    for (size_t i = 0; i < exact_.size(); ++i) {
      if (is_unrounded) both.noisy[i] = rounded_to_codes(both.noisy[i], encoding->second);
      both.exact[i] = real_parts_[i](tensor, both.exact[i]);
      both.noisy[i] = real_parts_[i](tensor, both.noisy[i]);
    }
    return both;
  }

 private:
  static std::vector<TensorMap> inputs_of(const SampleSet& samples) {
    std::vector<TensorMap> inputs(samples.size());
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = samples.load(i).inputs;
    return inputs;
  }

  /// Runs the nodes before `position`, and returns each sample's value of a tensor that crosses it.
  /// From call to call, `position` does not fall, and the model changes only in its values.
  std::vector<Tensor> advance(std::span<TensorMap> samples, const EncodedModel& side,
                              size_t position, const std::string& tensor) const {
    Model part =
        boundaries_.part_up_to(position, side.model, GraphIndex(side.model.graph), samples[0]);
    const std::vector<std::string> results = part.graph.outputs;
    const Runner runner(host_.runtime, write_encodings(std::move(part), side.encodings), results,
                        {});
    std::vector<Tensor> values(samples.size());
    SampleOrder().run(host_.workers, host_.workers.count(), samples.size(), [&](size_t index) {
      boundaries_.advance(samples[index], runner.run(samples[index]), position);
      values[index] = samples[index].at(tensor);
    });
    return values;
  }

  EncodedModel source_;
  Boundaries boundaries_;
  const Host& host_;
  std::vector<TensorMap> exact_;  ///< each sample's values at the present place
  std::vector<TensorMap> noisy_;
  std::optional<Padding> padding_;  ///< it needs its runner only until it has seen every sample
  std::vector<Padding::Filter> real_parts_;
};

}  // namespace

bool is_tunable(const LinearLayer& layer, const GraphIndex& index, const Encodings& encodings) {
  const auto encoding = encodings.tensors.find(layer.weight_name(index.graph()));
  return encoding != encodings.tensors.end() && encoding->second.is_uniform() &&
         index.sole_reader(encoding->first) && !layer.node(index.graph()).is("ConvTranspose");
}

std::vector<size_t> layers_by_weight_noise(const QuantLayout& layout, const Rescaled& source,
                                           const Encodings& encodings,
                                           const calibrate::Statistics& statistics) {
  const Graph& graph = source.model.graph;
  const GraphIndex index(graph);
  std::vector<size_t> layers;
  std::vector<double> noise(layout.layers.size());
  for (size_t at = 0; at < layout.layers.size(); ++at) {
    const std::optional<LinearLayer>& linear = layout.layers[at].linear;
    if (!linear || !is_tunable(*linear, index, encodings)) continue;
    const LinearLayer& layer = *linear;
    const Encoding& encoding = encodings.tensors.at(layer.weight_name(graph));
    const calibrate::TensorStatistics* seen = statistics.of_input(layer, graph);
    if (!seen) continue;
    // Of each output channel: step² times the energy of its inputs, times its importance.
    std::vector<double> energies(layer.matrix().groups());
    for (size_t i = 0; i < layer.matrix().inputs(); ++i) {
      energies[i * energies.size() / layer.matrix().inputs()] +=
          seen->mean_square(i) *
          std::pow(calibrate::gain_of(source.gains, layer.input(graph), i), 2);
    }
    const size_t outputs = layer.matrix().outputs();
    const std::vector<double> importance = layout.importance.of(layer.output(graph), outputs);
    for (size_t i = 0; i < outputs; ++i) {
      const double step = encoding.scales[encoding.per_tensor() ? 0 : i] /
                          calibrate::gain_of(source.gains, layer.output(graph), i);
      noise[at] += step * step * energies[i * energies.size() / outputs] * importance[i] *
                   static_cast<double>(layer.matrix().kernel_size());
    }
    layers.push_back(at);
  }
  std::ranges::stable_sort(layers, std::greater(), [&](size_t at) { return noise[at]; });
  return layers;
}

SampleSet samples_to_tune_on(Model source, const SampleSet& samples, const Host& host) {
  infer_types(source, samples.load(0).inputs);
  const GraphIndex index(source.graph);
  std::vector<std::string> tensors;
  for (const Node& node : source.graph.nodes) {
    const std::optional<LinearLayer> layer = LinearLayer::of(node, index);
    if (!layer) continue;
    tensors.push_back(layer->input(source.graph));
    // No later layer needs an output, and a language model's is its largest tensor by far.
    if (!index.is_output(layer->output(source.graph)))
      tensors.push_back(layer->output(source.graph));
  }
  uint64_t largest = 1;
  for (const uint64_t bytes : estimate_bytes(source.graph, tensors))
    largest = std::max(largest, bytes);
  // In each of two streams: a layer's input, its result, and a skip connection.
  return samples.first(std::clamp<uint64_t>(host.tensor_memory / (6 * largest), 1, kMostSamples));
}

void tune_weights(std::vector<LayerToTune> layers, const Model& source, const SampleSet& samples,
                  const Host& host, EncodedModel& draft) {
  const Graph& graph = source.graph;
  const GraphIndex index(graph);
  const auto position = [&](const LayerToTune& layer) {
    return graph.position(layer.linear->node(graph));
  };
  std::ranges::sort(layers, {}, position);
  NameSet tensors;
  for (const LayerToTune& layer : layers)
    tensors.insert({layer.linear->input(graph), skipped_tensor(*layer.linear, index)});
  tensors.erase("");
  Streams streams(source, tensors, samples, host);
  const MatrixProducts products(host.runtime);
  size_t done = 0;
  for (const LayerToTune& layer : layers) {
    host.progress.report("Tuning weights", done++, layers.size());
    const BothSides inputs = streams.at(position(layer), layer.linear->input(graph), draft);
    if (inputs.exact.empty()) continue;
    if (layer.keeps_codes) {
      correct_bias_in_sequence(*layer.linear, index, inputs, products, draft);
      continue;
    }
    const std::string skipped = skipped_tensor(*layer.linear, index);
    tune_layer(layer, graph, inputs,
               skipped.empty() ? BothSides() : streams.at(position(layer), skipped, draft),
               products, host.workers, draft);
  }
}

}  // namespace quantscope::quantize
