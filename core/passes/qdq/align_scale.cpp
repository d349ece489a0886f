// Both sides of a node get one scale and zero point, so that a chip need not rescale there. Concat,
// Pad, Transpose and Reshape hand the output's to their inputs; the pools and Slice hand the
// input's to their output. As one change may call for another, there are up to five rounds.
//
// Both sides must be quantized, with one scale. Constants that are stored as codes keep theirs.

#include <algorithm>
#include <utility>

#include "core/base/strings.h"
#include "core/graph/graph_index.h"
#include "core/graph/operators.h"
#include "core/passes/encoded.h"
#include "core/passes/passes.h"

namespace quantscope::passes {
namespace {

constexpr auto kAlignOption = "align_scale";
constexpr size_t kMostRounds = 5;

/// In the order of a round.
std::vector<std::string> all_operators() {
  return {"Concat", "MaxPool", "AveragePool", "GlobalAveragePool",
          "Pad",    "Slice",   "Transpose",   "Reshape"};
}

Encoding* alignable(const std::string& tensor, const EncodedContext& edited) {
  const Tensor* stored = edited.context.model.graph.constant(tensor);
  Encoding* encoding = stored && is_integer(stored->type()) ? nullptr : edited.find(tensor);
  return encoding && encoding->per_tensor() ? encoding : nullptr;
}

/// A node's encodings on each side. Its result has several if each reader has a quantizer.
struct Sides {
  const Node* node;
  std::vector<Encoding*> inputs;
  std::vector<Encoding*> outputs;

  bool are_quantized() const { return !inputs.empty() && !outputs.empty(); }
};

Sides sides_of(const Node& node, const GraphIndex& index, const EncodedContext& edited) {
  Sides sides{&node, {}, {alignable(node.outputs[0], edited)}};
  for (const std::string& name :
       std::span(node.inputs).first(node.is("Concat") ? node.inputs.size() : 1))
    sides.inputs.push_back(alignable(name, edited));
  for (const Node* reader : index.readers(node.outputs[0])) {
    if (holds_a_quantizer(*reader)) sides.outputs.push_back(alignable(reader->outputs[0], edited));
  }
  std::erase(sides.inputs, nullptr);
  std::erase(sides.outputs, nullptr);
  return sides;
}

/// Returns whether it changed any.
bool align(const Sides& sides) {
  if (!sides.are_quantized()) return false;
  const bool goes_forward = pools(sides.node->op_type) || sides.node->is("Slice");
  const Encoding given = *(goes_forward ? sides.inputs : sides.outputs).front();
  bool changed = false;
  for (Encoding* encoding : goes_forward ? sides.outputs : sides.inputs)
    changed |= std::exchange(*encoding, given) != given;
  return changed;
}

void align_all(const std::vector<std::string>& operators, const EncodedContext& edited) {
  const GraphIndex index(edited.graph());
  std::vector<Sides> nodes;
  for (const std::string& op_type : operators) {
    for (const Node& node : edited.graph().nodes) {
      if (node.is(op_type)) nodes.push_back(sides_of(node, index, edited));
    }
  }
  std::set<const Node*> aligned;
  bool is_settled = false;
  for (size_t round = 0; round < kMostRounds && !is_settled; ++round) {
    is_settled = true;
    for (const Sides& sides : nodes) {
      if (!align(sides)) continue;
      aligned.insert(sides.node);
      is_settled = false;
    }
  }
  Outcome& outcome = edited.context.outcome;
  if (!is_settled)
    outcome.warnings.emplace_back(
        "Five rounds did not settle the scales: some nodes need different scales for one tensor.");
  for (const Sides& sides : nodes) {
    if (aligned.contains(sides.node)) {
      outcome.did({"aligned", "node"}, sides.node->label());
    } else {
      outcome.left(sides.node->label(), sides.are_quantized()
                                            ? "both sides have the same scale"
                                            : "not both sides have a Q/DQ pair with one scale");
    }
  }
}

Rewrite prepare_alignment(const ConfigValue& options) {
  const ConfigValue& option = options.at(kAlignOption);
  std::vector<std::string> operators = all_operators();
  const std::string choices = "Give some of " + join(operators);
  if (option.is_flag()) throw option.error("it names no operator", choices);
  const std::vector<std::string> listed = option.texts();
  for (const std::string& name : listed) {
    if (std::ranges::count(operators, name) == 0)
      throw option.error("'" + name + "' is not an operator that it aligns", choices);
  }
  std::erase_if(operators,
                [&](const std::string& name) { return std::ranges::count(listed, name) == 0; });
  return on_encodings(std::bind_front(align_all, operators));
}

}  // namespace

Pass align_scale() {
  return {
      .name = kAlignOption,
      .summary = "Gives both sides of a Concat, pool, Pad, Slice, Transpose or Reshape one scale.",
      .looks_for = "node of the listed types",
      .stage = Stage::quantized_model,
      .effect = Effect::changes_function,
      .main_option = {{kAlignOption, "[Concat, MaxPool]"}},
      .prepare = prepare_alignment};
}

}  // namespace quantscope::passes
