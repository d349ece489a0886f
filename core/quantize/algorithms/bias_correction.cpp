// bias_j −= Σ_i,k (rounded_jik − exact_jik) · mean(x_i) · coverage_k,
//
// over the input channels i and the kernel's elements k. An element's coverage is the share of the
// outputs at which it does not lie in the padding. The means are those of the float model.

#include "core/quantize/algorithms/bias_correction.h"

#include "core/graph/sliding_window.h"

namespace quantscope::quantize {
namespace {

/// For each element of the kernel, the share of outputs to which it adds.
std::vector<double> coverage_of(const LinearLayer& layer, const Graph& graph, const Shape& input) {
  const Node& node = layer.node(graph);
  if (!node.is("ConvTranspose")) return SlidingWindow(layer, graph, input).coverage();
  const size_t phases = element_count(node.get<std::vector<int64_t>>("strides", {}));
  return std::vector(layer.matrix().kernel_size(), 1 / static_cast<double>(phases));
}

}  // namespace

bool correct_bias(const LinearLayer& layer, const Rescaled& source,
                  const calibrate::Statistics& statistics, Names& names, EncodedModel& draft) {
  Graph& graph = draft.model.graph;
  const calibrate::TensorStatistics* seen = statistics.of_input(layer, graph);
  if (!layer.takes_bias() || !seen) return false;
  const Encoding& encoding = draft.encodings.tensors.at(layer.weight_name(graph));

  std::vector<double> means(layer.matrix().inputs());
  for (size_t channel = 0; channel < means.size(); ++channel) {
    means[channel] =
        seen->mean(channel) * calibrate::gain_of(source.gains, layer.input(graph), channel);
  }
  const std::vector<double> coverage = coverage_of(layer, graph, seen->shape);
  const Tensor rounded = rounded_to_codes(layer.weight(graph), encoding);
  const float* near = rounded.values<float>().data();
  const float* exact = layer.weight(source.model.graph).values<float>().data();
  std::vector<double> shifts(layer.matrix().outputs());
  layer.matrix().for_each_kernel([&](size_t output, size_t input, size_t offset, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      shifts[output] += (near[offset + i] - exact[offset + i]) * means[input] * coverage[i];
    }
  });

  std::vector<float> bias = layer.bias(graph);
  for (size_t i = 0; i < bias.size(); ++i) bias[i] -= static_cast<float>(shifts[i]);
  layer.set_bias(graph, bias, names);
  return true;
}

}  // namespace quantscope::quantize
