// Mul multiplies the codes less their zero points, at the step scale_a · scale_b. Add, Sub and
// Concat first bring their operands to one step; see addends.cpp. Each operand must have one scale.

#include <algorithm>

#include "core/kernels/addends.h"
#include "core/kernels/broadcast.h"
#include "core/kernels/codes.h"
#include "core/kernels/kernels.h"
#include "core/tensor/layout.h"

namespace quantscope::kernels {
namespace {

constexpr size_t kChunk = 1024;

/// `combine` leaves in the first operand's values the sums for `stage`.
template <typename Combine>
Compute pairwise(const IntegerLayer& layer, const OutputStage& stage, const Combine& combine) {
  return [=](std::span<const Tensor> operands) {
    const std::optional<Broadcast> both = Broadcast::of(operands[0].shape(), operands[1].shape());
    if (!both) throw misfit(layer, operands);
    Tensor result = Tensor::allocate(layer.result.type, both->shape());
    std::array<std::vector<double>, 2> values;
    for (size_t at = 0, size = result.size(); at < size; at += values[0].size()) {
      for (const size_t i : {0, 1}) {
        values[i].resize(std::min(kChunk, both->line_length() - at % both->line_length()));
        center(operands[i], both->offset(i, at), both->step(i), layer.operands[i].zero_point(),
               std::span(values[i]));
      }
      combine(std::span(values[0]), std::span(values[1]));
      stage.write(values[0], result, at);
    }
    return result;
  };
}

}  // namespace

Compute make_elementwise(const IntegerLayer& layer, const Arithmetic& arithmetic) {
  if (layer.operands.size() != 2) return nullptr;
  if (layer.node.op_type == "Mul") {
    // TFLite finds this ratio in float32, and it makes no difference to the others.
    const float ratio = layer.operands[0].encoding.scales[0] *
                        layer.operands[1].encoding.scales[0] / layer.result.scales[0];
    return pairwise(layer, OutputStage(layer, arithmetic, double{ratio} * layer.result.scales[0]),
                    [](std::span<double> a, std::span<double> b) {
                      for (size_t i = 0; i < a.size(); ++i) a[i] *= b[i];
                    });
  }
  const Addends addends(layer, arithmetic, arithmetic.add_bits(layer.is_wide()));
  const double sign = layer.node.op_type == "Sub" ? -1 : 1;
  return pairwise(layer, addends.output(), [=](std::span<double> a, std::span<double> b) {
    addends.align(0, a);
    addends.align(1, b);
    for (size_t i = 0; i < a.size(); ++i) a[i] += sign * b[i];
  });
}

Compute make_concat(const IntegerLayer& layer, const Arithmetic& arithmetic) {
  const Addends addends(layer, arithmetic, arithmetic.concat_bits(layer.is_wide()));
  return [=](std::span<const Tensor> operands) {
    Shape shape = operands[0].shape();
    const std::optional<size_t> axis =
        resolve_axis(layer.node.get<int64_t>("axis", 0), shape.size());
    if (!axis) throw misfit(layer, operands);
    int64_t total = 0;
    for (const Tensor& operand : operands) {
      if (operand.rank() == shape.size()) shape[*axis] = operand.shape()[*axis];
      if (operand.shape() != shape) throw misfit(layer, operands);
      total += shape[*axis];
    }
    shape[*axis] = total;
    Tensor result = Tensor::allocate(layer.result.type, shape);
    const auto layout = ChannelLayout::around(shape, axis);
    std::vector<double> values;
    for (size_t block = 0, written = 0; block < layout.outer; ++block) {
      for (size_t i = 0; i < operands.size(); ++i) {
        const size_t length = static_cast<size_t>(operands[i].shape()[*axis]) * layout.inner;
        for (size_t at = 0; at < length; at += values.size(), written += values.size()) {
          values.resize(std::min(kChunk, length - at));
          center(operands[i], block * length + at, 1, layer.operands[i].zero_point(),
                 std::span(values));
          addends.align(i, values);
          addends.output().write(values, result, written);
        }
      }
    }
    return result;
  };
}

}  // namespace quantscope::kernels
