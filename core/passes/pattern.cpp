#include "core/passes/pattern.h"

#include <cmath>
#include <set>

#include "core/graph/constants.h"
#include "core/graph/operators.h"
#include "core/passes/operands.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

/// A match under way. It is copied wherever there is a choice.
struct Attempt {
  std::vector<std::pair<const Pattern*, std::string>> open;
  ByName<std::string> tensors;
  std::set<const Node*> nodes;
  size_t rank_of_numbers = 0;
};

bool is_number(const std::string& tensor, double value, const GraphIndex& index, Attempt& attempt) {
  constexpr double kTolerance = 3e-4;
  const std::optional<Tensor> constant = constant_value(index, tensor);
  if (!constant || constant->size() != 1 || !is_numeric(constant->type())) return false;
  attempt.rank_of_numbers = std::max(attempt.rank_of_numbers, constant->rank());
  return std::abs(to_vector<double>(*constant)[0] - value) <= kTolerance * std::abs(value);
}

std::optional<Attempt> completed(Attempt attempt, const GraphIndex& index) {
  while (!attempt.open.empty()) {
    auto [pattern, tensor] = std::move(attempt.open.back());
    attempt.open.pop_back();
    if (pattern->number) {
      if (!is_number(tensor, *pattern->number, index, attempt)) return std::nullopt;
      continue;
    }
    const Node* node = index.producer(tensor);
    for (; node && copies_its_input(*node, index.graph()); node = index.producer(tensor)) {
      if (!pattern->op_type.empty()) attempt.nodes.insert(node);
      tensor = node->input(0);
    }
    if (!pattern->name.empty() &&
        attempt.tensors.emplace(pattern->name, tensor).first->second != tensor)
      return std::nullopt;
    if (pattern->op_type.empty()) continue;
    const bool commutes = is_one_of(pattern->op_type, {"Add", "Mul", "Max"});
    if (!node || !node->is(pattern->op_type) || (commutes && node->inputs.size() != 2))
      return std::nullopt;
    attempt.nodes.insert(node);
    for (size_t i = 0; i < pattern->operands.size(); ++i)
      attempt.open.emplace_back(&pattern->operands[i], node->input(i));
    if (!commutes) continue;
    if (std::optional<Attempt> in_order = completed(attempt, index)) return in_order;
    std::swap(attempt.open.rbegin()[0].second, attempt.open.rbegin()[1].second);
  }
  return attempt;
}

std::string exposed_result(const Attempt& found, const Node& root, const GraphIndex& index) {
  const auto is_inside = [&](const Node* node) { return found.nodes.contains(node); };
  for (const Node* node : found.nodes) {
    const std::string& result = node->outputs[0];
    if (node != &root &&
        (index.is_output(result) || !std::ranges::all_of(index.value_readers(result), is_inside)))
      return result;
  }
  return "";
}

}  // namespace

std::optional<Occurrence> match(std::span<const Pattern> forms, const Node& root,
                                const GraphIndex& index) {
  for (const Pattern& form : forms) {
    if (!root.is(form.op_type)) continue;
    const std::optional<Attempt> found = completed({{{&form, root.outputs[0]}}}, index);
    if (found &&
        found->rank_of_numbers <= rank_of(index.graph(), found->tensors.at("x")).value_or(1))
      return Occurrence{found->tensors, exposed_result(*found, root, index)};
  }
  return std::nullopt;
}

std::optional<Occurrence> match_to_fuse(std::span<const Pattern> forms, const Node& root,
                                        Rewriter& rewriter) {
  std::optional<Occurrence> found = match(forms, root, rewriter.index());
  if (!found || found->exposed.empty()) return found;
  rewriter.leave("'" + found->exposed + "' has other readers");
  return std::nullopt;
}

}  // namespace quantscope::passes
