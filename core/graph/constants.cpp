#include "core/graph/constants.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/graph/operators.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::inline graph {
namespace {

std::optional<Tensor> cast(const Tensor& source, const Node& node) {
  const ElementType type = element_type_from_onnx(node.get<int64_t>("to", 0));
  // Cast truncates towards an integer where `convert` rounds.
  if (!is_numeric(source.type()) || !is_numeric(type) ||
      (is_float(source.type()) && !is_float(type) &&
       convert(convert(source, type), source.type()) != source)) {
    return std::nullopt;
  }
  return convert(source, type);
}

/// Only as large as a list of zero points: a mask or a cache is left to the runtime.
std::optional<Tensor> filled(const Tensor& sizes, const Node& node) {
  constexpr uint64_t kMostElements = 1 << 16;
  const Tensor value = node.get("value", Tensor::zeros(ElementType::float32, {1}));
  if (!is_integer(sizes.type()) || !is_numeric(value.type()) || value.size() != 1)
    return std::nullopt;
  const Shape shape = to_vector<int64_t>(sizes);
  if (byte_count(ElementType::uint8, shape).value_or(UINT64_MAX) > kMostElements)
    return std::nullopt;
  const std::vector values(element_count(shape), to_vector<double>(value)[0]);
  return convert(Tensor::of(shape, values), value.type());
}

std::optional<Tensor> reshaped(const Tensor& source, const std::optional<Tensor>& sizes) {
  if (!sizes || !is_integer(sizes->type())) return std::nullopt;
  Shape shape = to_vector<int64_t>(*sizes);
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const uint64_t others = byte_count(ElementType::uint8, shape).value_or(0);
    *open = static_cast<int64_t>(others == 0 ? 0 : source.size() / others);
  }
  if (byte_count(ElementType::uint8, shape) != source.size()) return std::nullopt;
  return source.reshaped(std::move(shape));
}

std::optional<Tensor> clipped(const Tensor& source, std::optional<Range> bounds) {
  if (!bounds || !is_integer(source.type()) || bits_of(source.type()) > 16) return std::nullopt;
  std::vector<float> values = to_vector<float>(source);
  for (float& value : values)
    value = static_cast<float>(std::clamp<double>(value, bounds->min, bounds->max));
  return convert(Tensor::of(source.shape(), values), source.type());
}

}  // namespace

std::optional<Tensor> constant_value(const GraphIndex& index, const std::string& name) {
  if (const Tensor* constant = index.graph().constant(name)) return *constant;
  const Node* node = index.producer(name);
  if (!node || !is_one_of(node->op_type,
                          {"Identity", "Cast", "ConstantOfShape", "Reshape", "Transpose", "Clip"}))
    return std::nullopt;
  std::optional<Tensor> source = constant_value(index, node->input(0));
  if (!source || node->op_type == "Identity") return source;
  if (node->op_type == "Cast") return cast(*source, *node);
  if (node->op_type == "ConstantOfShape") return filled(*source, *node);
  if (node->op_type == "Reshape") return reshaped(*source, constant_value(index, node->input(1)));
  if (node->op_type == "Clip") return clipped(*source, clamp_bounds(*node, index));
  const std::optional<Shape> order = axis_order(*node, source->rank());
  if (!order || !is_numeric(source->type())) return std::nullopt;
  return transpose(*source, *order);
}

std::optional<Shape> axis_order(const Node& transpose, size_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  Shape order = transpose.get("perm", Shape(axes.rbegin(), axes.rend()));
  return std::ranges::is_permutation(order, axes) ? std::optional(std::move(order)) : std::nullopt;
}

std::optional<Range> clamp_bounds(const Node& clamp, const GraphIndex& index) {
  if (clamp.op_type == "Relu") return Range{0, INFINITY};
  Range bounds{clamp.get("min", -INFINITY), clamp.get("max", INFINITY)};
  for (const auto& [operand, bound] : {std::pair(1, &bounds.min), std::pair(2, &bounds.max)}) {
    if (clamp.input(operand).empty()) continue;
    const std::optional<Tensor> value = constant_value(index, clamp.input(operand));
    if (!value || value->size() != 1) return std::nullopt;
    *bound = to_vector<double>(*value)[0];
  }
  return Range{std::min(bounds.min, bounds.max), bounds.max};
}

}  // namespace quantscope::inline graph
