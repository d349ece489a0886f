#include "core/kernels/integer_layer.h"

#include <algorithm>
#include <cmath>

#include "core/graph/constants.h"
#include "core/graph/operators.h"
#include "core/tensor/convert.h"

namespace quantscope::kernels {
namespace {

bool has_kernel_type(const Encoding& encoding) {
  return encoding.block_size == 0 && (bits_of(encoding.type) == 8 || bits_of(encoding.type) == 16);
}

class Matcher {
 public:
  Matcher(const GraphIndex& index, const ByName<Encoding>& encodings)
      : index_(index), encodings_(encodings) {}

  std::optional<IntegerLayer> match(const Node& quantizer) && {
    const auto result = encodings_.find(quantizer.outputs[0]);
    if (result == encodings_.end() || !result->second.per_tensor() ||
        !has_kernel_type(result->second)) {
      return std::nullopt;
    }
    layer_.result = result->second;
    return match_operands(behind_bias(behind_activation(index_.producer(quantizer.input(0)))));
  }

  std::optional<IntegerLayer> match_in_float(const Node& product) && {
    layer_.result = {ElementType::float32};
    return match_operands(&product);
  }

 private:
  std::optional<IntegerLayer> match_operands(const Node* node) {
    if (!node || !node->domain.empty() || node->outputs[0].empty()) return std::nullopt;
    layer_.node = *node;
    const bool is_product = multiplies_matrices(node->op_type);
    if (is_product && !node->input(2).empty() && !take_bias(node->input(2))) return std::nullopt;
    const size_t count = is_product ? 2 : node->is("ReduceMean") ? 1 : node->inputs.size();
    for (size_t i = 0; i < count; ++i) {
      std::optional<Operand> operand = operand_behind(node->input(i));
      if (!operand) return std::nullopt;
      const bool is_weight = is_product && i == 1 && operand->constant;
      // Codes of 4 bits are no trouble in a constant, which is unpacked once.
      if (is_weight && bits_of(operand->encoding.type) < 8) widen(*operand);
      if (!has_kernel_type(operand->encoding) || (!is_weight && !operand->encoding.per_tensor())) {
        return std::nullopt;
      }
      layer_.operands.push_back(std::move(*operand));
    }
    if (const auto axes = constant_value(index_, node->input(1)); axes && node->is("ReduceMean")) {
      layer_.node.attributes["axes"] = to_vector<int64_t>(*axes);
    }
    return std::move(layer_);
  }

  static void widen(Operand& operand) {
    operand.encoding.type = ElementType::int8;
    operand.constant = convert(operand.constant.value(), ElementType::int8);
  }

  std::optional<Operand> operand_behind(const std::string& tensor) const {
    const Node* decoder = index_.producer(tensor);
    if (!decoder || decoder->op_type != "DequantizeLinear") return std::nullopt;
    const auto encoding = encodings_.find(decoder->input(0));
    if (encoding == encodings_.end()) return std::nullopt;
    return Operand{encoding->first, encoding->second, constant_value(index_, encoding->first)};
  }

  const Node* behind_activation(const Node* node) {
    layer_.clamp = {-INFINITY, INFINITY};
    for (; node && clamps(node->op_type); node = index_.producer(node->input(0))) {
      const std::optional<Range> bounds = clamp_bounds(*node, index_);
      if (!bounds) return nullptr;
      // The clamps are visited backwards, and the later one is applied last.
      const auto [low, high] = layer_.clamp;
      layer_.clamp = {std::clamp(bounds->min, low, high), std::clamp(bounds->max, low, high)};
    }
    if (!node || !node->is("LeakyRelu")) return node;
    layer_.negative_slope = node->get("alpha", 0.01F);
    return index_.producer(node->input(0));
  }

  const Node* behind_bias(const Node* node) {
    for (size_t side = 0; node && node->is("Add") && side < 2; ++side) {
      const Node* product = index_.producer(node->input(side));
      if (product && product->is("MatMul"))
        return take_bias(node->input(1 - side)) ? product : nullptr;
    }
    return node;
  }

  bool take_bias(const std::string& tensor) {
    const std::optional<Operand> coded = operand_behind(tensor);
    const std::optional<Tensor> value = coded ? coded->constant : constant_value(index_, tensor);
    if (!value || (value->rank() > 0 && std::cmp_not_equal(value->size(), value->shape().back()))) {
      return false;
    }
    layer_.bias = to_vector<double>(*value);
    layer_.bias_scales.assign(value->size(), 1);
    if (!coded) return true;
    if (!coded->encoding.fits(value->shape()) || coded->encoding.block_size > 0) return false;
    for (size_t i = 0; i < value->size(); ++i) {
      layer_.bias[i] -= coded->zero_point(i);
      layer_.bias_scales[i] = coded->scale(i);
    }
    return true;
  }

  const GraphIndex& index_;
  const ByName<Encoding>& encodings_;
  IntegerLayer layer_;
};

}  // namespace

double Operand::reach() const {
  const auto [least, most] = std::ranges::minmax(encoding.zero_points);
  return std::max(highest_of(encoding.type) - least, most - lowest_of(encoding.type));
}

bool IntegerLayer::is_wide() const {
  return std::ranges::any_of(operands,
                             [](const Operand& each) { return bits_of(each.encoding.type) > 8; });
}

std::optional<IntegerLayer> layer_before(const Node& quantizer, const GraphIndex& index,
                                         const ByName<Encoding>& encodings) {
  return Matcher(index, encodings).match(quantizer);
}

std::optional<IntegerLayer> product_in_float(const Node& product, const GraphIndex& index,
                                             const ByName<Encoding>& encodings) {
  return Matcher(index, encodings).match_in_float(product);
}

}  // namespace quantscope::kernels
