#include "core/dumps/match/dump_names.h"

#include "core/base/strings.h"
#include "core/dumps/match/thresholds.h"
#include "core/dumps/names.h"

namespace quantscope::dumps {
namespace {

using Kind = NameClaim::Kind;

/// Numbers, and single letters, turn up in names by chance.
bool is_distinctive(std::string_view stem) {
  return std::ranges::count_if(stem, [](char c) { return c > '9' && c != '_'; }) >= 2;
}

}  // namespace

DumpNames::DumpNames(const SteppedModel& model) : model_(model) {
  for (size_t step = 0; step < model.size(); ++step) {
    for (const std::string& alias : model[step].aliases) {
      exact_[alias] = step;
      const auto [entry, is_new] = tensors_.try_emplace(unmangled(alias), step);
      if (entry->second != step) entry->second.reset();
    }
    for (const std::string& label : model[step].nodes) nodes_[unmangled(label)].push_back(step);
  }
  const Graph& graph = model.model().graph;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (node.name.empty())
      nameless_[node.op_type + "_" + std::to_string(i)] = unmangled(node.label());
  }
  NameSet computed(graph.inputs.begin(), graph.inputs.end());
  for (const Node& node : graph.nodes) {
    const auto is_computed = [&](const std::string& name) { return computed.contains(name); };
    if (!reads_shape_only(node) && std::ranges::any_of(node.reads(), is_computed)) {
      computed.insert(node.outputs.begin(), node.outputs.end());
      continue;
    }
    constants_.insert(unmangled(node.label()));
    for (const std::string& output : node.outputs) constants_.insert(unmangled(output));
  }
  for (const auto& [name, tensor] : graph.constants) constants_.insert(unmangled(name));
}

std::optional<size_t> DumpNames::step_of_node(const std::string& name, size_t output_index) const {
  const auto found = nodes_.find(name);
  if (found == nodes_.end()) return std::nullopt;
  if (found->second.size() == 1) return found->second[0];
  for (const size_t step : found->second) {
    if (model_[step].output_index == output_index) return step;
  }
  return std::nullopt;
}

std::optional<size_t> DumpNames::step_named(std::string_view name) const {
  const NameClaim claim = by_name(name, 0);
  if (claim.kind == Kind::node) return model_[claim.step.value()].tail;
  return claim.step;
}

NameClaim DumpNames::by_name(std::string_view name, size_t output_index) const {
  if (const auto exact = exact_.find(name); exact != exact_.end()) {
    return {Kind::tensor, exact->second};
  }
  const std::string plain = unmangled(name);
  if (plain.empty()) return {};
  if (const auto found = tensors_.find(plain); found != tensors_.end() && found->second) {
    return {Kind::tensor, found->second};
  }
  if (const auto step = step_of_node(plain, output_index)) return {Kind::node, step};
  return {constants_.contains(plain) ? Kind::constant : Kind::none};
}

NameClaim DumpNames::by_stem(const std::string& name) const {
  NameClaim best;
  size_t longest = 0;
  const std::vector<std::string_view> words = split(name, '_');
  for (size_t first = 0; first < words.size(); ++first) {
    for (size_t last = first < kMostPrefixWords ? first : words.size() - 1; last < words.size();
         ++last) {
      const std::string_view stem(words[first].begin(), words[last].end());
      if (stem.size() <= longest || !is_distinctive(stem)) continue;
      const NameClaim claim = by_name(stem, 0);
      if (claim.kind == Kind::none) continue;
      longest = stem.size();
      // What a tool derives from a weight's name need not be a weight.
      best = {claim.step ? Kind::stem : Kind::none, claim.step};
    }
  }
  if (name.size() < kShortestCutName) return best;
  std::set<std::optional<size_t>> continued;
  for (auto it = tensors_.lower_bound(name); it != tensors_.end() && it->first.starts_with(name);
       ++it) {
    continued.insert(it->second);
  }
  return continued.size() == 1 && *continued.begin() ? NameClaim{Kind::stem, *continued.begin()}
                                                     : best;
}

NameClaim DumpNames::by_position(const DumpTensor& dumped) const {
  if (!dumped.index) return {};
  const Graph& graph = model_.model().graph;
  const auto& names = dumped.role == DumpRole::graph_input ? graph.inputs : graph.outputs;
  return *dumped.index < names.size() ? by_name(names[*dumped.index], 0) : NameClaim{};
}

NameClaim DumpNames::operand_of(size_t step, const std::string& node_name, size_t index) const {
  const Node* node = model_[step].node;

  // Any other node of the step is part of its quantizer.
  const bool is_own = node && unmangled(node->label()) == node_name;
  if (!is_own) return index == 0 ? NameClaim{Kind::operand, step} : NameClaim{Kind::constant};
  const auto read = exact_.find(node->input(index));
  return read == exact_.end() ? NameClaim{Kind::constant} : NameClaim{Kind::operand, read->second};
}

NameClaim DumpNames::claim_of(const DumpTensor& dumped) const {
  if (dumped.role == DumpRole::weight) return {Kind::constant};
  std::string plain = unmangled(dumped.name);
  if (dumped.names_node) {
    if (nameless_.contains(plain) && !nodes_.contains(plain)) plain = nameless_.at(plain);
    const bool is_operand = dumped.role == DumpRole::operand;
    const auto step = step_of_node(plain, is_operand ? 0 : dumped.index.value_or(0));
    if (step)
      return is_operand ? operand_of(*step, plain, dumped.index.value_or(0))
                        : NameClaim{Kind::node, step};
    if (is_operand) return {constants_.contains(plain) ? Kind::constant : Kind::none};
  }
  NameClaim claim = by_name(dumped.name, 0);
  if (dumped.role == DumpRole::graph_input || dumped.role == DumpRole::graph_output) {
    if (!claim.step) claim = by_position(dumped);
  }
  return claim.kind == Kind::none ? by_stem(plain) : claim;
}

}  // namespace quantscope::dumps
