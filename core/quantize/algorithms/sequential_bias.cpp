// b′_j = b_j + mean(W_j·x − Q_j·y), with x a patch of the layer's input in the float model, y the
// same patch in the draft, and Q the rounded weights.
//
// Before a Relu, only the patches count at which W_j·x + b_j is positive. Rounding tends to shrink
// results, which raises the negative ones. Correcting for those would lower the peaks still more.

#include "core/quantize/algorithms/sequential_bias.h"

#include "core/graph/operators.h"
#include "core/quantize/algorithms/patches.h"
#include "core/quantize/encode.h"

namespace quantscope::quantize {
namespace {

constexpr size_t kPatchesForMeans = 8192;
/// A channel that is active in fewer patches keeps part of its present bias.
constexpr double kPatchesOfEqualTrust = 16;

/// For each patch, the result of each output channel without its bias.
std::vector<float> results_at(const Patches& patches, std::span<const Tensor> inputs,
                              const WeightMatrix& matrix, const Tensor& weight,
                              const MatrixProducts& products) {
  const size_t rows = matrix.outputs() / matrix.groups();
  const size_t channels = matrix.inputs() / matrix.groups();
  const size_t size = channels * matrix.kernel_size();
  std::vector<float> by_column(weight.size());
  const float* weights = weight.values<float>().data();
  matrix.for_each_kernel([&](size_t output, size_t input, size_t offset, size_t count) {
    for (size_t i = 0; i < count; ++i)
      by_column[(input * count + i) * rows + output % rows] = weights[offset + i];
  });
  const auto view = [](const float* data, size_t height, size_t width) {
    return MatrixProducts::View{data, static_cast<int64_t>(height), static_cast<int64_t>(width)};
  };
  std::vector<float> results(patches.count() * matrix.outputs());
  for (size_t group = 0; group < matrix.groups(); ++group) {
    const std::vector<float> own = patches.gather(inputs, group * channels, channels);
    const Tensor product = products.product(view(own.data(), patches.count(), size),
                                            view(&by_column[group * size * rows], size, rows));
    const float* values = product.values<float>().data();
    for (size_t patch = 0; patch < patches.count(); ++patch)
      std::copy_n(values + patch * rows, rows, &results[patch * matrix.outputs() + group * rows]);
  }
  return results;
}

}  // namespace

void correct_bias_in_sequence(const LinearLayer& layer, const GraphIndex& source,
                              const BothSides& inputs, const MatrixProducts& products,
                              EncodedModel& draft) {
  Graph& graph = draft.model.graph;
  const Patches patches(layer, source.graph(), inputs.exact, kPatchesForMeans);
  if (patches.count() == 0) return;
  const Tensor rounded =
      rounded_to_codes(layer.weight(graph), draft.encodings.tensors.at(layer.weight_name(graph)));
  const std::vector<float> exact =
      results_at(patches, inputs.exact, layer.matrix(), layer.weight(source.graph()), products);
  const std::vector<float> noisy =
      results_at(patches, inputs.noisy, layer.matrix(), rounded, products);
  const Node* reader = source.sole_reader(layer.output(source.graph()));
  const bool is_clamped = reader && clamps(reader->op_type);

  const std::vector<float> exact_bias = layer.bias(source.graph());
  std::vector<float> bias = layer.bias(graph);
  std::vector<double> missed(bias.size());
  std::vector<double> counts(bias.size(), kPatchesOfEqualTrust);
  for (size_t i = 0; i < exact.size(); ++i) {
    const size_t channel = i % bias.size();
    const float wanted = exact[i] + exact_bias[channel];
    const float present = noisy[i] + bias[channel];
    if (is_clamped && wanted + present <= 0) continue;
    missed[channel] += wanted - present;
    ++counts[channel];
  }
  for (size_t i = 0; i < bias.size(); ++i) bias[i] += static_cast<float>(missed[i] / counts[i]);
  Names names(graph);
  layer.set_bias(graph, bias, names);
  encode_bias(layer, graph, draft.encodings);
}

}  // namespace quantscope::quantize
