// MatMulInteger, whose input has a zero point that is found as the model runs:
//
//   sums = (w − w_zero) · x − x_zero · Σ (w − w_zero)
//
// The processor multiplies the codes x as they are, so only the first term can saturate.

#include <memory>

#include "core/graph/constants.h"
#include "core/kernels/codes.h"
#include "core/kernels/kernels.h"
#include "core/kernels/weight_rows.h"
#include "core/tensor/convert.h"

namespace quantscope::kernels {

std::optional<Kernel> make_dynamic_product(const Node& node, const GraphIndex& index,
                                           const Arithmetic& arithmetic) {
  const Node* source = index.producer(node.input(0));
  const std::optional<Tensor> codes = constant_value(index, node.input(1));
  const std::optional<Tensor> zeros =
      node.input(3).empty() ? Tensor::of<int8_t>({}, {0}) : constant_value(index, node.input(3));
  if (!source || !source->is("DynamicQuantizeLinear") || node.input(2).empty() || !codes ||
      !zeros || codes->type() != ElementType::int8 || codes->rank() != 2 || codes->size() == 0)
    return std::nullopt;
  const auto depth = static_cast<size_t>(codes->shape()[0]);
  const auto outputs = static_cast<size_t>(codes->shape()[1]);
  const Encoding weight{ElementType::int8, std::vector<float>(zeros->size(), 1),
                        to_vector<float>(*zeros)};
  if (!weight.fits(codes->shape())) return std::nullopt;

  const IntegerLayer layer{
      node, {{node.input(0), {ElementType::uint8, {1}, {0}}}, {node.input(1), weight, codes}}};
  const auto rows = std::make_shared<const WeightRows>(
      layer, arithmetic, *codes, WeightRows::Layout{0, outputs, depth, 0, 1, outputs});
  std::vector<double> totals;
  rows->multiply({depth, 1, std::vector<float>(depth, 1), 1}, totals);

  const auto compute = [=](std::span<const Tensor> operands) {
    Shape shape = operands[0].shape();
    if (shape.empty() || std::cmp_not_equal(shape.back(), depth) || operands[1].size() != 1)
      throw misfit(layer, operands);
    const size_t count = operands[0].size() / depth;
    shape.back() = static_cast<int64_t>(outputs);
    Tensor result = Tensor::allocate(ElementType::int32, shape);
    if (count == 0) return result;

    Matrix inputs{.largest = UINT8_MAX};
    inputs.resize(depth, count);
    for (size_t k = 0; k < depth; ++k) center(operands[0], k, depth, 0, inputs.row(k));
    std::vector<double> sums;
    rows->multiply(inputs, sums);
    const double zero_point = to_vector<double>(operands[1])[0];
    const std::span<int32_t> stored = result.writable<int32_t>();
    for (size_t i = 0; i < stored.size(); ++i) {
      const size_t output = i % outputs;
      stored[i] =
          static_cast<int32_t>(sums[output * count + i / outputs] - zero_point * totals[output]);
    }
    return result;
  };
  return Kernel{{node.input(0), node.input(2)}, compute};
}

}  // namespace quantscope::kernels
