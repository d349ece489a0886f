#include "core/passes/rewriter.h"

#include <algorithm>
#include <utility>

#include "core/graph/onnx/opset.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {

Rewriter::Rewriter(const Model& model, Outcome* outcome)
    : index_(model.graph), opset_(opset_of(model)), names_(model.graph), outcome_(outcome) {}

size_t Rewriter::run(Model& model, const Visit& visit, Outcome* outcome, PassChange change) {
  Rewriter rewriter(model, outcome);
  Graph& graph = model.graph;
  std::map<size_t, std::vector<Node>> replacements;
  for (const Node& node : graph.nodes) {
    rewriter.node_ = &node;
    visit(node, rewriter);
    if (rewriter.replacement_.empty()) continue;
    if (outcome) outcome->did(change, node.label());
    replacements.emplace(rewriter.index_.position(node), std::exchange(rewriter.replacement_, {}));
  }
  if (replacements.empty()) return 0;

  std::vector<Node> old = std::exchange(graph.nodes, {});
  for (size_t at = 0; at < old.size(); ++at) {
    const auto found = replacements.find(at);
    std::ranges::move(found == replacements.end() ? std::span(&old[at], 1) : found->second,
                      std::back_inserter(graph.nodes));
  }
  graph.constants.merge(rewriter.constants_);
  drop_identities(graph, rewriter.bypassed_);
  drop_unused(graph);
  return replacements.size();
}

std::string Rewriter::named_constant(const std::string& wish, Tensor value) {
  return constants_.emplace(fresh(wish), std::move(value)).first->first;
}

std::string Rewriter::constant(std::string_view role, Tensor value) {
  return named_constant(node_->outputs[0] + "_" + std::string(role), std::move(value));
}

std::string Rewriter::number(std::string_view role, double value, const std::string& like) {
  const ElementType type = graph().element_type(like);
  return constant(role, convert(Tensor::of<double>({}, {value}),
                                is_numeric(type) ? type : ElementType::float32));
}

std::string Rewriter::add(const std::string& op_type, std::vector<std::string> inputs,
                          Attributes attributes) {
  const std::string name = fresh(node_->outputs[0] + "_" + op_type);
  put({name, op_type, "", std::move(inputs), {name}, std::move(attributes)});
  return name;
}

std::pair<std::vector<std::string>, Rewriter::Attributes> Rewriter::clip_of(
    const std::string& input, Range bounds) {
  constexpr int64_t kOperandsOpset = 11;
  if (opset_ < kOperandsOpset)
    return {{input},
            {{"min", static_cast<float>(bounds.min)}, {"max", static_cast<float>(bounds.max)}}};
  return {{input, number("min", bounds.min, input), number("max", bounds.max, input)}, {}};
}

void Rewriter::finish(const std::string& op_type, std::vector<std::string> inputs,
                      Attributes attributes) {
  put({node_->name, op_type, "", std::move(inputs), {node_->outputs[0]}, std::move(attributes)});
}

void Rewriter::bypass(const std::string& tensor) {
  finish("Identity", {tensor});
  bypassed_.insert(node_->outputs[0]);
}

void Rewriter::leave(const std::string& why) {
  if (outcome_) outcome_->left(node_->label(), why);
}

Rewrite each_node(PassChange change, Rewriter::Visit visit) {
  return in_every_graph([change, visit = std::move(visit)](const PassContext& context) {
    Rewriter::run(context.model, visit, &context.outcome, change);
  });
}

}  // namespace quantscope::passes
