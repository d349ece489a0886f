#include "core/quantize/gates.h"

#include <algorithm>

namespace quantscope::quantize {
namespace {

bool is_gate(const Node* node) { return node && (node->is("Sigmoid") || node->is("HardSigmoid")); }

}  // namespace

const Node* gate_of(const Node& product, const std::string& operand, const GraphIndex& index) {
  if (!product.is("Mul")) return nullptr;
  const Node* gate = index.producer(product.input(product.input(0) == operand ? 1 : 0));
  if (!is_gate(gate)) return nullptr;
  const Node* factor = index.producer(gate->input(0));
  const bool is_scaled = factor && factor->input(0) == operand && is_gate_factor(*factor, index);
  return is_scaled || gate->input(0) == operand ? gate : nullptr;
}

bool is_gate_factor(const Node& node, const GraphIndex& index) {
  if (!node.is("Mul") || !is_gate(index.sole_reader(node.outputs[0]))) return false;
  const Tensor* factors = index.graph().constant(node.input(1));
  const Shape* shape = index.graph().shape(node.input(0));
  return factors && shape && factors->type() == ElementType::float32 && factors->rank() > 0 &&
         factors->rank() + 1 == shape->size() && factors->shape()[0] == (*shape)[1] &&
         std::cmp_equal(factors->size(), (*shape)[1]) && index.sole_reader(node.input(1)) &&
         std::ranges::all_of(factors->values<float>(), [](float value) { return value == 1; });
}

}  // namespace quantscope::quantize
