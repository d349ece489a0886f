// Top-1 agreement: the share of rows for which both models rank the same class first.

#include "core/base/strings.h"
#include "core/compare/task.h"
#include "core/graph/operators.h"
#include "core/tensor/convert.h"

namespace quantscope {
namespace {

/// The last axis, but for the sizes of 1 that a convolutional head leaves.
size_t class_axis(const Shape& shape) {
  size_t axis = shape.size() - 1;
  while (axis > 1 && shape[axis] == 1) --axis;
  return axis;
}

class Top1Agreement final : public Agreement {
 public:
  void add(std::span<const Tensor> reference, std::span<const Tensor> candidate) override {
    const std::vector<int64_t> expected = top_classes(reference[outputs[0]]);
    const std::vector<int64_t> actual = top_classes(candidate[outputs[0]]);
    Overlap& rows = overlaps[0];
    rows.either += expected.size();
    for (size_t i = 0; i < std::min(expected.size(), actual.size()); ++i) {
      if (expected[i] == actual[i] && expected[i] >= 0) ++rows.both;
    }
  }
};

/// Embeddings and regressions have a classifier's shape too, so the guess is a careful one.
bool plainly_classifies(const OutputSketch& output, size_t output_count) {
  const Shape& shape = output.tensor.shape();
  if (!class_count(output.tensor) || shape.size() < 2 || class_axis(shape) != 1) return false;
  if (is_one_of(output.op_type, {"Softmax", "LogSoftmax"})) return true;
  const std::string name = lower_case(output.name);
  const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  if (has("logit")) return true;
  if (std::ranges::any_of(std::initializer_list{"emb", "feat", "hidden", "state"}, has)) {
    return false;
  }
  return output_count == 1 && is_one_of(output.op_type, {"Gemm", "MatMul", "Add", "Conv",
                                                         "GlobalAveragePool", "AveragePool"});
}

}  // namespace

std::optional<int64_t> class_count(const Tensor& output) {
  if (!is_float(output.type()) || output.rank() == 0) return std::nullopt;
  return output.shape()[class_axis(output.shape())];
}

std::vector<int64_t> top_classes(const Tensor& output) {
  if (!class_count(output)) return to_vector<int64_t>(output);
  return arg_max(output, class_axis(output.shape()));
}

Agreements classification_agreements(const TaskClues& clues) {
  Agreements plain;
  Agreements possible;
  for (size_t i = 0; i < clues.outputs.size(); ++i) {
    const OutputSketch& output = clues.outputs[i];
    if (class_count(output.tensor).value_or(is_integer(output.tensor.type()) ? 2 : 0) < 2) continue;
    Agreements& list = plainly_classifies(output, clues.outputs.size()) ? plain : possible;
    list.push_back(std::make_unique<Top1Agreement>());
    list.back()->task = Task::classification;
    list.back()->outputs = {i};
  }
  if (!plain.empty() || !clues.named || possible.empty()) return plain;
  possible.resize(1);
  return possible;
}

}  // namespace quantscope
