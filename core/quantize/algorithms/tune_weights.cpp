// For each layer in graph order, minimizes ‖W·X + b − Q·Y − b′‖² over the codes Q and the bias b′.
// X holds patches of the layer's input in the float model, and Y the same patches in the draft as
// tuned so far. feedback_rounding.cpp solves that. The source and the draft must have the same
// nodes.

#include "core/quantize/algorithms/tune_weights.h"

#include <cmath>
#include <map>

#include "core/quantize/algorithms/activation_stream.h"
#include "core/quantize/algorithms/feedback_rounding.h"
#include "core/quantize/algorithms/patches.h"
#include "core/quantize/encode.h"
#include "core/samples/sample_order.h"
#include "core/tensor/convert.h"

namespace quantscope::quantize {
namespace {

/// The time grows with the cube of an output channel's weights, and the memory with the square.
constexpr size_t kMostWeightsPerChannel = 8192;
constexpr size_t kFewestPatches = 8192;
constexpr size_t kMostSamples = 256;

size_t weights_per_channel(const WeightMatrix& matrix) {
  return matrix.inputs() / matrix.groups() * matrix.kernel_size();
}

/// Calls `visit(output channel, place among its weights, offset in the tensor)` for every weight.
template <typename Visit>
void for_each_weight(const WeightMatrix& matrix, Visit visit) {
  const size_t width = matrix.inputs() / matrix.groups();
  matrix.for_each_kernel([&](size_t output, size_t input, size_t offset, size_t count) {
    for (size_t i = 0; i < count; ++i) visit(output, input % width * count + i, offset + i);
  });
}

/// A row after the other.
std::vector<RowGrid> element_grids(const LinearLayer& layer, const Graph& graph,
                                   const Encoding& encoding) {
  const Shape& shape = layer.weight(graph).shape();
  const std::vector<float> scales = to_vector<float>(scales_by_element(shape, encoding));
  const std::vector<float> zero_points = to_vector<float>(zero_points_by_element(shape, encoding));
  const auto lowest = static_cast<float>(encoding.codes().min);
  const auto highest = static_cast<float>(encoding.codes().max);
  const size_t size = weights_per_channel(layer.matrix());
  std::vector<RowGrid> grids(scales.size());
  for_each_weight(layer.matrix(), [&](size_t row, size_t at, size_t offset) {
    grids[row * size + at] = {scales[offset], lowest - zero_points[offset],
                              highest - zero_points[offset]};
  });
  return grids;
}

struct LayerInputs {
  std::vector<Tensor> exact;
  std::vector<Tensor> noisy;
};

void tune_layer(const LayerToTune& task, const Graph& source, const LayerInputs& inputs,
                const Workers& workers, EncodedModel& draft) {
  const LinearLayer& layer = *task.linear;
  Graph& graph = draft.model.graph;
  const WeightMatrix& matrix = layer.matrix();
  const size_t size = weights_per_channel(matrix);
  const size_t rows = matrix.outputs() / matrix.groups();
  const Patches patches(layer, source, inputs.exact, std::max(kFewestPatches, 8 * size));
  if (patches.count() == 0) return;

  const float* exact = layer.weight(source).values<float>().data();
  std::vector<float> by_row(matrix.outputs() * size);
  for_each_weight(matrix, [&](size_t row, size_t at, size_t offset) {
    by_row[row * size + at] = exact[offset];
  });
  Encoding& encoding = draft.encodings.tensors.at(layer.weight_name(graph));
  const bool has_blocks = encoding.block_size > 0;
  const std::vector<RowGrid> grids = has_blocks ? element_grids(layer, source, encoding)
                                                : row_grids(encoding, matrix.outputs(), task.grid);
  const size_t grids_in_group = grids.size() / matrix.groups();
  std::vector<float> bias = layer.bias(source);

  const size_t samples = inputs.exact.size();
  std::vector<std::vector<float>> means(2 * samples);
  SampleOrder().run(workers, workers.count(), means.size(), [&](size_t i) {
    means[i] = mean_patch(layer, source, i < samples ? inputs.exact[i] : inputs.noisy[i - samples]);
  });
  const auto gather = [&](bool noisy, size_t group) {
    std::vector<float> all = patches.gather(noisy ? inputs.noisy : inputs.exact, group);
    for (const std::vector<float>& mean : std::span(means).subspan(noisy ? samples : 0, samples)) {
      std::ranges::copy(std::span(mean).subspan(group * size, size), std::back_inserter(all));
    }
    return all;
  };

  const bool has_own_scales = !encoding.per_tensor() && !has_blocks;
  const bool may_rescale = task.may_rescale && has_own_scales && !task.grid.power_of_two;
  const CallingThread alone;
  SampleOrder().run(workers, workers.count(), matrix.groups(), [&](size_t group) {
    const std::span<float> weights = std::span(by_row).subspan(group * rows * size, rows * size);
    const std::span<const RowGrid> own =
        std::span(grids).subspan(group * grids_in_group, grids_in_group);
    RoundingProblem problem{rows,
                            {own.begin(), own.end()},
                            {weights.begin(), weights.end()},
                            gather(false, group),
                            gather(true, group),
                            samples,
                            layer.takes_bias(),
                            may_rescale};
    if (problem.may_rescale && bits_of(encoding.type) < 8) {
      problem.scale_factors = {1, 0.8F, 0.9F, 1.1F, 1.25F};
    }
    const RoundedRows rounded =
        round_with_feedback(std::move(problem), matrix.groups() > 1 ? alone : workers);
    std::ranges::copy(rounded.weights, weights.begin());
    for (size_t row = 0; row < rows; ++row) {
      bias[group * rows + row] += rounded.bias_shifts[row];
      if (has_own_scales) encoding.scales[group * rows + row] = rounded.scales[row];
    }
  });

  Tensor tuned = Tensor::allocate(ElementType::float32, layer.weight(source).shape());
  float* stored = tuned.writable<float>().data();
  for_each_weight(matrix, [&](size_t row, size_t at, size_t offset) {
    stored[offset] = by_row[row * size + at];
  });
  graph.constants[layer.weight_name(graph)] = tuned;
  Names names(graph);
  if (layer.takes_bias()) layer.set_bias(graph, bias, names);
  encode_bias(layer, graph, draft.encodings);
}

}  // namespace

bool is_tunable(const LinearLayer& layer, const GraphIndex& index, const Encodings& encodings) {
  const auto encoding = encodings.tensors.find(layer.weight_name(index.graph()));
  return encoding != encodings.tensors.end() && encoding->second.is_uniform() &&
         index.sole_reader(encoding->first) && !layer.node(index.graph()).is("ConvTranspose") &&
         weights_per_channel(layer.matrix()) <= kMostWeightsPerChannel;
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

size_t samples_to_tune_on(const calibrate::Statistics& statistics, uint64_t memory) {
  uint64_t largest = 1;
  for (const auto& [name, seen] : statistics.tensors) {
    largest = std::max<uint64_t>(largest, element_count(seen.shape) * sizeof(float));
  }
  // In each of two streams: a layer's input, its result, and a skip connection.
  return static_cast<size_t>(std::clamp<uint64_t>(memory / (6 * largest), 1, kMostSamples));
}

void tune_weights(std::vector<LayerToTune> layers, const Model& source, const SampleSet& samples,
                  const Host& host, EncodedModel& draft) {
  const EncodedModel exact_model{source};
  const auto position = [&](const LayerToTune& layer) {
    return static_cast<size_t>(&layer.linear->node(source.graph) - source.graph.nodes.data());
  };
  std::ranges::sort(layers, {}, position);
  std::vector<TensorMap> fed(samples.size());
  for (size_t i = 0; i < fed.size(); ++i) fed[i] = samples.load(i).inputs;
  ActivationStream exact(fed, host);
  ActivationStream noisy(std::move(fed), host);
  size_t done = 0;
  for (const LayerToTune& layer : layers) {
    host.progress.report("Tuning weights", done++, layers.size());
    const std::string& input = layer.linear->input(source.graph);
    LayerInputs inputs{exact.advance(exact_model, position(layer), input),
                       noisy.advance(draft, position(layer), input)};
    // A stream hands the model's own inputs on as they are.
    const auto encoding = draft.encodings.tensors.find(input);
    if (encoding != draft.encodings.tensors.end() &&
        std::ranges::count(source.graph.inputs, input) > 0) {
      for (Tensor& tensor : inputs.noisy) tensor = rounded_to_codes(tensor, encoding->second);
    }
    // After an operator such as NonZero, the two may not even have the same places.
    if (std::ranges::equal(inputs.exact, inputs.noisy, {}, &Tensor::shape, &Tensor::shape)) {
      tune_layer(layer, source.graph, inputs, host.workers, draft);
    }
  }
}

}  // namespace quantscope::quantize
