// The worst case of each output channel's accumulator, over all input codes x:
//
//   bias / (input scale · weight scale) + Σ (w − w_zero) · (x − x_zero)
//
// where each x is the lowest or the highest code, by the sign of its weight.

#include "core/targets/headroom.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/saturating_pairs.h"
#include "core/targets/scales.h"
#include "core/tensor/convert.h"

namespace quantscope::targets {
namespace {

/// A row for each output channel.
kernels::Matrix codes_by_channel(const LinearLayer& linear, const Graph& graph,
                                 const Encoding& encoding) {
  const WeightMatrix& matrix = linear.matrix();
  const size_t width = matrix.inputs() / matrix.groups();
  const std::vector<float> codes = to_vector<float>(nearest_codes(linear.weight(graph), encoding));
  kernels::Matrix rows;
  rows.resize(matrix.outputs(), width * matrix.kernel_size());
  matrix.for_each_kernel([&](size_t output, size_t input, size_t offset, size_t count) {
    std::copy_n(&codes[offset], count, &rows.row(output)[input % width * count]);
  });
  return rows;
}

}  // namespace

std::vector<double> pair_headroom(const LinearLayer& linear, const Graph& graph,
                                  const Encoding& weight) {
  const WeightMatrix& matrix = linear.matrix();
  std::vector<double> headroom(matrix.outputs());
  if (weight.type != ElementType::int8 || linear.node(graph).is("ConvTranspose") ||
      (matrix.groups() > 1 && matrix.is_depthwise() && matrix.outputs() == matrix.groups()))
    return headroom;
  const kernels::Matrix rows = codes_by_channel(linear, graph, weight);
  const std::vector<kernels::ColumnPair> pairs =
      kernels::column_pairs(rows.columns, matrix.kernel_size());
  for (size_t channel = 0; channel < rows.rows; ++channel) {
    const std::span<const float> row = rows.row(channel);
    float largest = 0;
    for (const auto [first, second] : pairs)
      largest = std::max(largest, std::abs(row[first] + row[second]));
    headroom[channel] = largest / kernels::kLargestSafePair;
  }
  return headroom;
}

bool multiplies_codes(const Layer& layer, const Encodings& encodings) {
  if (!layer.linear) return false;
  return layer.is_quantized ||
         (layer.head().is("MatMul") && encodings.is_dynamic(layer.head().outputs[0]) &&
          encodings.tensors.contains(layer.operands()[1]));
}

Headroom headroom_of(const Layer& layer, const EncodedModel& model, const Target& target) {
  const Graph& graph = model.model.graph;
  const LinearLayer& linear = layer.linear.value();
  const WeightMatrix& matrix = linear.matrix();
  const bool is_dynamic = model.encodings.is_dynamic(layer.head().outputs[0]);
  static const Encoding kDynamicCodes{ElementType::uint8, {1}, {0}};
  const Encoding& input =
      is_dynamic ? kDynamicCodes : model.encodings.tensors.at(layer.operands()[0]);
  const Encoding& weight = model.encodings.tensors.at(layer.operands()[1]);
  if (!input.is_uniform() || !weight.is_uniform() || weight.block_size > 0 ||
      (!weight.per_tensor() && weight.scales.size() != matrix.outputs()))
    return {};
  const bool is_wide = std::max(bits_of(input.type), bits_of(weight.type)) > 8;
  const kernels::Matrix rows = codes_by_channel(linear, graph, weight);
  const std::vector<float> bias = linear.bias(graph);
  const double lowest = lowest_of(input.type) - input.zero_points[0];
  const double highest = highest_of(input.type) - input.zero_points[0];

  Headroom headroom{.pairs = target.arithmetic.saturates_pairs && !is_wide
                                 ? pair_headroom(linear, graph, weight)
                                 : std::vector<double>(rows.rows),
                    .accumulator_bits = target.arithmetic.accumulator_bits(is_wide)};
  for (size_t channel = 0; channel < rows.rows; ++channel) {
    const std::span<const float> row = rows.row(channel);
    const double offset = bias[channel] / (scale_of(input) * scale_of(weight, channel));
    const bool joins_sum = target.bias_scale != BiasScale::none && !is_dynamic;
    Range sum = joins_sum ? Range{offset, offset} : Range();
    for (const float code : row) {
      const double value = code - weight.zero_points[weight.per_tensor() ? 0 : channel];
      sum = {sum.min + std::min(value * lowest, value * highest),
             sum.max + std::max(value * lowest, value * highest)};
    }
    headroom.accumulator.push_back(magnitude_of(sum) / std::exp2(headroom.accumulator_bits - 1));
    headroom.bias.push_back(target.bias_scale == BiasScale::accumulator
                                ? std::abs(offset) / std::exp2(target.bias_bits(is_wide) - 1)
                                : 0);
  }
  return headroom;
}

}  // namespace quantscope::targets
