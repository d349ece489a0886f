#include "core/jobs/inspect/model_warnings.h"

#include <algorithm>
#include <cmath>

#include "core/samples/remarks.h"
#include "core/stats/median.h"
#include "core/tensor/convert.h"

namespace quantscope::jobs {
namespace {

using Names = std::vector<std::string>;

template <typename Test>
Names float_constants_with(const Graph& whole, Test test) {
  Names names;
  for_each_graph(whole, [&](const Graph& graph) {
    for (const auto& [name, tensor] : graph.constants) {
      if (!is_float(tensor.type())) continue;
      const Tensor values = convert(tensor, ElementType::float32);
      if (std::ranges::any_of(values.values<float>(), test)) names.push_back(name);
    }
  });
  return names;
}

Names badly_scaled(const Lifted& lifted) {
  Names names;
  const auto is_unusable = [](float scale) { return scale == 0 || !std::isfinite(scale); };
  for (const auto& [name, encoding] : lifted.encodings) {
    if (std::ranges::any_of(encoding.scales, is_unusable)) names.push_back(name);
  }
  return names;
}

Names saturated_biases(const Graph& graph, const Lifted& lifted) {
  // Quantizers that clip in float32 stop up to 128 short of the limit.
  const auto is_at_limit = [](int32_t code) { return std::abs(int64_t{code}) >= INT32_MAX - 128; };
  Names names;
  for (const auto& [name, encoding] : lifted.encodings) {
    const Tensor* codes = graph.constant(name);
    if (codes == nullptr || codes->type() != ElementType::int32) continue;
    if (std::ranges::any_of(codes->values<int32_t>(), is_at_limit)) names.push_back(name);
  }
  return names;
}

/// Whether the median output channel reaches under 1/16 of the widest, and so loses 4 bits.
bool has_uneven_channels(const Tensor& weight) {
  constexpr float kRatio = 16;
  if (weight.rank() < 3 || weight.size() == 0) return false;
  const std::span<const float> values = weight.values<float>();
  std::vector<float> reach(static_cast<size_t>(weight.shape()[0]));
  const size_t per_channel = values.size() / reach.size();
  for (size_t channel = 0; channel < reach.size(); ++channel) {
    const auto [least, most] =
        std::ranges::minmax(values.subspan(channel * per_channel, per_channel));
    reach[channel] = std::max(-least, most);
  }
  return median_of(reach) * kRatio < std::ranges::max(reach);
}

/// Of convolutions: those that have one scale, or those that are not quantized yet.
Names uneven_weights(const Graph& graph, const Lifted& lifted, bool quantized) {
  Names names;
  for (const Node& node : lifted.graph.nodes) {
    const auto found = lifted.stored.find(node.input(1));
    if (node.op_type != "Conv" || found == lifted.stored.end()) continue;
    const Stored& stored = found->second;
    const Tensor* weight = graph.constant(stored.name);
    if (weight == nullptr || stored.encoding.has_value() != quantized) continue;
    if (quantized && !stored.encoding->per_tensor()) continue;
    const bool holds_codes = quantized && is_integer(weight->type());
    if (!holds_codes && !is_float(weight->type())) continue;
    if (has_uneven_channels(holds_codes ? dequantize(*weight, *stored.encoding)
                                        : convert(*weight, ElementType::float32))) {
      names.push_back(stored.name);
    }
  }
  return names;
}

Names custom_operators(const Graph& whole) {
  NameSet names;
  for_each_graph(whole, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      const bool is_known = node.domain.empty() || node.domain.starts_with("ai.onnx.ml") ||
                            node.domain.starts_with("com.microsoft");
      if (!is_known) names.insert(node.domain + "." + node.op_type);
    }
  });
  return {names.begin(), names.end()};
}

}  // namespace

std::vector<std::string> model_warnings(const Graph& graph, const Lifted& lifted) {
  constexpr float kLargestHalf = 65504;
  std::vector<std::string> warnings;
  const auto warn = [&](const std::string& trouble, const Names& names) {
    if (!names.empty()) warnings.push_back(trouble + ": " + first_few(names) + ".");
  };
  warn("Constants hold NaN", float_constants_with(graph, [](float x) { return std::isnan(x); }));
  warn("Scales are zero or not finite", badly_scaled(lifted));
  warn("Biases have reached the limit of int32", saturated_biases(graph, lifted));
  warn("Weights have one scale, which costs their median channel 4 bits or more",
       uneven_weights(graph, lifted, true));
  warn(
      "Weights need a scale for each channel, as one would cost their median channel 4 bits or "
      "more",
      uneven_weights(graph, lifted, false));
  warn("Constants would overflow on a device that computes in float16",
       float_constants_with(
           graph, [](float x) { return std::isfinite(x) && std::abs(x) > kLargestHalf; }));
  warn("ONNX Runtime may need --custom-ops for", custom_operators(graph));
  return warnings;
}

}  // namespace quantscope::jobs
