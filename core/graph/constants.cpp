#include "core/graph/constants.h"

#include <algorithm>
#include <cmath>

#include "core/tensor/convert.h"

namespace quantscope::inline graph {

std::optional<Tensor> constant_value(const GraphIndex& index, const std::string& name) {
  if (const Tensor* constant = index.graph().constant(name)) return *constant;
  const Node* node = index.producer(name);
  if (!node) return std::nullopt;
  if (node->op_type == "Identity") return constant_value(index, node->input(0));
  if (node->op_type != "Cast") return std::nullopt;

  const std::optional<Tensor> source = constant_value(index, node->input(0));
  const ElementType type = element_type_from_onnx(node->get<int64_t>("to", 0));
  // Cast truncates towards an integer where `convert` rounds.
  if (!source || !is_numeric(source->type()) || !is_numeric(type) ||
      (is_float(source->type()) && !is_float(type) &&
       convert(convert(*source, type), source->type()) != *source)) {
    return std::nullopt;
  }
  return convert(*source, type);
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
