// The table of operator traits. An operator that is not listed has the defaults of `Traits`.

#include "core/graph/operators.h"

#include <array>
#include <unordered_map>

#include "core/graph/graph.h"

namespace quantscope::inline graph {
namespace {

enum class Family : uint8_t {
  other,
  reshape,      ///< keeps the elements and their order
  permutation,  ///< keeps the elements
  selection,    ///< copies some of the elements
  clamp,
  filter,
  random,
  convolution,
  matrix_product,
};

constexpr size_t kAllOperands = SIZE_MAX;

struct Traits {
  std::string_view op_type;
  Family family = Family::other;
  ChannelOrder channels = ChannelOrder::as_input;
  // These two count operands from the first.
  size_t coded_operands = 1;
  size_t trained_operands = 0;
  /// Of a product's weight, from the end if it is negative. `transB` swaps a matrix's last axes.
  int output_axis = 0;
  bool has_bias_operand = false;
  bool is_linear = false;
  bool pools = false;
  std::string_view canonical;        ///< if it is not `op_type`
  std::optional<size_t> sizes_from;  ///< the first operand that gives its output's shape
};

using enum Family;
using enum ChannelOrder;

// clang-format off
constexpr auto kOperators = std::to_array<Traits>({
    {.op_type = "Conv", .family = convolution, .channels = first, .coded_operands = 2,
     .trained_operands = kAllOperands, .output_axis = 0, .has_bias_operand = true, .is_linear = true},
    // Not marked linear: no task is guessed from it, and a dump's fitted scale keeps its tolerance.
    {.op_type = "ConvTranspose", .family = convolution, .channels = first, .coded_operands = 2,
     .trained_operands = kAllOperands, .output_axis = 1, .has_bias_operand = true},
    {.op_type = "MatMul", .family = matrix_product, .channels = last, .coded_operands = 2,
     .trained_operands = kAllOperands, .output_axis = -1, .is_linear = true},
    {.op_type = "Gemm", .family = matrix_product, .channels = last, .coded_operands = 2,
     .trained_operands = kAllOperands, .output_axis = -1, .has_bias_operand = true, .is_linear = true,
     .canonical = "MatMul"},

    {.op_type = "LSTM", .channels = last, .trained_operands = kAllOperands},
    {.op_type = "GRU", .channels = last, .trained_operands = kAllOperands},
    {.op_type = "RNN", .channels = last, .trained_operands = kAllOperands},
    {.op_type = "Attention", .channels = last},

    {.op_type = "Add", .coded_operands = kAllOperands, .trained_operands = kAllOperands, .is_linear = true},
    {.op_type = "Sub", .coded_operands = kAllOperands, .trained_operands = kAllOperands},
    {.op_type = "Mul", .coded_operands = kAllOperands, .trained_operands = kAllOperands},
    {.op_type = "Div", .coded_operands = kAllOperands},
    {.op_type = "Sum", .coded_operands = kAllOperands},
    {.op_type = "Max", .coded_operands = kAllOperands},
    {.op_type = "Min", .coded_operands = kAllOperands},

    {.op_type = "Relu", .family = clamp},
    {.op_type = "Clip", .family = clamp, .canonical = "Relu"},
    {.op_type = "PRelu", .trained_operands = kAllOperands},

    {.op_type = "BatchNormalization", .channels = first, .trained_operands = 3},
    {.op_type = "InstanceNormalization", .channels = first, .trained_operands = 3},
    {.op_type = "GroupNormalization", .channels = first, .trained_operands = 3},
    {.op_type = "RMSNormalization", .channels = last, .trained_operands = 3},
    {.op_type = "LRN", .channels = first},
    {.op_type = "GridSample", .channels = first},
    {.op_type = "RoiAlign", .channels = first},

    {.op_type = "AveragePool", .channels = first, .is_linear = true, .pools = true},
    {.op_type = "GlobalAveragePool", .channels = first, .is_linear = true, .pools = true},
    {.op_type = "MaxPool", .family = selection, .channels = first, .pools = true},
    {.op_type = "GlobalMaxPool", .family = selection, .channels = first, .pools = true},
    {.op_type = "NhwcMaxPool", .family = selection, .channels = last},

    {.op_type = "Reshape", .family = reshape, .sizes_from = 1},
    {.op_type = "Flatten", .family = reshape, .canonical = "Reshape"},
    {.op_type = "Squeeze", .family = reshape, .canonical = "Reshape"},
    {.op_type = "Unsqueeze", .family = reshape, .canonical = "Reshape"},
    {.op_type = "Identity", .family = reshape, .canonical = "Reshape"},
    {.op_type = "Dropout", .family = reshape},
    {.op_type = "Transpose", .family = permutation},
    {.op_type = "DepthToSpace", .family = permutation, .channels = first},
    {.op_type = "SpaceToDepth", .family = permutation, .channels = first},
    {.op_type = "Concat", .family = selection, .coded_operands = kAllOperands},
    {.op_type = "Gather", .family = selection, .trained_operands = 1},
    {.op_type = "GatherElements", .family = selection},
    {.op_type = "GatherND", .family = selection},
    {.op_type = "Slice", .family = selection, .sizes_from = 1},
    {.op_type = "Split", .family = selection},
    {.op_type = "Expand", .family = selection, .sizes_from = 1},
    {.op_type = "Tile", .family = selection, .sizes_from = 1},
    {.op_type = "Pad", .family = selection, .sizes_from = 1},
    {.op_type = "ReduceMax", .family = selection},
    {.op_type = "ReduceMin", .family = selection},
    {.op_type = "Resize", .family = selection},
    {.op_type = "Upsample", .family = selection, .canonical = "Resize"},

    {.op_type = "Range", .sizes_from = 0},
    {.op_type = "ConstantOfShape", .sizes_from = 0},
    {.op_type = "NonMaxSuppression", .family = filter},
    {.op_type = "NonZero", .family = filter},
    {.op_type = "Unique", .family = filter},
    {.op_type = "Compress", .family = filter},
    {.op_type = "Bernoulli", .family = Family::random},
    {.op_type = "Multinomial", .family = Family::random},
});
// clang-format on

/// Runtimes and vendors add variants of ONNX's operators, whose names show some of their traits.
Traits traits_by_name(std::string_view op) {
  Traits traits;
  if (op.starts_with("Random")) traits.family = Family::random;
  if (op.starts_with("Conv") || op.ends_with("Pool")) traits.channels = first;
  if (op.starts_with("Nhwc") || op.ends_with("LayerNormalization")) traits.channels = last;
  if (op.ends_with("Normalization")) traits.trained_operands = 3;
  return traits;
}

Traits traits_of(std::string_view op_type) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, const Traits*> by_name;
    for (const Traits& traits : kOperators) by_name.emplace(traits.op_type, &traits);
    return by_name;
  }();
  const auto found = kByName.find(op_type);
  return found == kByName.end() ? traits_by_name(op_type) : *found->second;
}

bool is_in(std::string_view op_type, std::initializer_list<Family> families) {
  return std::ranges::count(families, traits_of(op_type).family) > 0;
}

}  // namespace

bool reshapes(std::string_view op_type) { return is_in(op_type, {reshape}); }
bool rearranges(std::string_view op_type) { return is_in(op_type, {reshape, permutation}); }
bool moves_elements(std::string_view op_type) {
  return is_in(op_type, {reshape, permutation, selection});
}
bool clamps(std::string_view op_type) { return is_in(op_type, {clamp}); }
bool pools(std::string_view op_type) { return traits_of(op_type).pools; }
bool filters(std::string_view op_type) { return is_in(op_type, {filter}); }
std::optional<size_t> first_size_operand(std::string_view op_type) {
  return traits_of(op_type).sizes_from;
}
bool is_random(std::string_view op_type) { return is_in(op_type, {Family::random}); }
bool is_linear(std::string_view op_type) { return traits_of(op_type).is_linear; }

bool is_convolution(std::string_view op_type) { return is_in(op_type, {convolution}); }
bool is_matrix_product(std::string_view op_type) { return is_in(op_type, {matrix_product}); }
bool multiplies_matrices(std::string_view op_type) {
  return is_in(op_type, {convolution, matrix_product});
}
bool has_bias_operand(std::string_view op_type) { return traits_of(op_type).has_bias_operand; }

std::optional<size_t> weight_output_axis(const Node& node, size_t weight_rank) {
  if (!multiplies_matrices(node.op_type) || weight_rank < 2) return std::nullopt;
  const int axis = traits_of(node.op_type).output_axis;
  const bool is_transposed = node.get<int64_t>("transB", 0) != 0;
  return resolve_axis(is_transposed ? axis - 1 : axis, weight_rank);
}

bool is_trained_operand(std::string_view op_type, size_t operand) {
  return operand < traits_of(op_type).trained_operands;
}

size_t coded_operand_count(const Node& node) {
  const size_t count = traits_of(node.op_type).coded_operands;
  return count == kAllOperands ? node.inputs.size() : count;
}

ChannelOrder channel_order(std::string_view op_type) { return traits_of(op_type).channels; }

std::string_view canonical_operator(std::string_view op_type) {
  const std::string_view canonical = traits_of(op_type).canonical;
  return canonical.empty() ? op_type : canonical;
}

}  // namespace quantscope::inline graph
