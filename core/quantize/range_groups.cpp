#include "core/quantize/range_groups.h"

#include <cmath>
#include <ranges>
#include <utility>

#include "core/graph/constants.h"
#include "core/graph/operators.h"
#include "core/graph/transformer/input_roles.h"
#include "core/quantize/gates.h"

namespace quantscope::quantize {
namespace {

constexpr Range kEverything = {-INFINITY, INFINITY};

Range relevant_to(const Node& reader, const std::string& tensor, const GraphIndex& index,
                  const Grid& grid) {
  const double saturated = std::log(2 * grid.steps());
  // Scores may all be far below 1, and their codes then tell much smaller ones apart.
  if (reader.is("Sigmoid") && is_a_result(reader.outputs[0], index)) return {-16, 16};
  if (reader.is("Sigmoid")) return {-saturated, saturated};
  if (reader.is("Tanh")) return {-saturated / 2, saturated / 2};
  if (reader.is("HardSwish")) return {-3, INFINITY};
  if (reader.is("Gelu")) return {-std::sqrt(2 * saturated) - 0.5, INFINITY};
  if (reader.is("Exp")) return {-16, INFINITY};
  if (clamps(reader.op_type)) {
    const Range bounds = clamp_bounds(reader, index).value_or(kEverything);
    return {std::min(bounds.min, 0.0), std::max(bounds.max, 0.0)};
  }
  if (const float alpha = reader.get("alpha", 0.2F); reader.is("HardSigmoid") && alpha > 0) {
    const float beta = reader.get("beta", 0.5F);
    return {std::min(-beta / alpha, 0.0F), std::max((1 - beta) / alpha, 0.0F)};
  }
  if (const Node* next = index.sole_reader(reader.outputs[0]);
      next && is_gate_factor(reader, index))
    return relevant_to(*next, tensor, index, grid);
  // x · gate(x) is 0 where the gate is shut.
  const Node* gate = gate_of(reader, tensor, index);
  if (!gate) return kEverything;
  const double shut = relevant_to(*gate, tensor, index, grid).min;
  return {gate->is("Sigmoid") ? shut - std::log(saturated) : shut, INFINITY};
}

double confident_score_in(const std::string& tensor, const GraphIndex& index) {
  constexpr double kConfidentLogit = 6;  // a score of 0.998
  const Node* writer = index.producer(tensor);
  if (writer && (writer->is("Sigmoid") || writer->is("Softmax")) && is_a_result(tensor, index))
    return 1;
  const auto makes_scores = [&](const Node* reader) {
    return reader->is("Sigmoid") && is_a_result(reader->outputs[0], index);
  };
  return std::ranges::any_of(index.value_readers(tensor), makes_scores) ? kConfidentLogit : 0;
}

class Grouper {
 public:
  Grouper(const Graph& graph, const std::vector<Layer>& layers) : graph_(graph), index_(graph) {
    for (const std::string& name : activations_of(layers, graph)) add(name);
    for (const Layer& layer : layers) {
      if (role_of(layer) != Role::pass_through) continue;
      const Node& pass_through = layer.head();
      for (const std::string& output : results_of(layer)) join(output, pass_through.input(0));
      ties_.emplace(&pass_through, pass_through.input(0));
    }
    for (const Layer& layer : layers | std::views::reverse) {
      if (role_of(layer) == Role::concat) tie_operands(layer.head());
    }
    for (const Layer& layer : layers) {
      for (const std::string& name : layer.operands()) {
        if (!layer.is_quantized && group_of_.contains(name))
          groups_[group_of_.at(name)].feeds_a_float_result = true;
      }
    }
  }

  Grouper(const Graph& graph, const ByName<Encoding>& table) : graph_(graph), index_(graph) {
    for (const std::string& name : tensors_in_order(graph)) {
      const auto entry = table.find(name);
      if (entry != table.end() && entry->second.per_tensor() && !graph.constant(name)) add(name);
    }
    for (const Node& node : graph.nodes) {
      if (!moves_elements(node.op_type)) continue;
      for (const std::string& from :
           std::span(node.inputs).first(node.is("Concat") ? node.inputs.size() : 1)) {
        for (const std::string& to : node.outputs) {
          if (!group_of_.contains(from) || !group_of_.contains(to) ||
              table.at(from) != table.at(to))
            continue;
          // One operand alone has the Concat's range by chance: it holds both extremes.
          const auto differs = [&](const std::string& name) {
            return !table.contains(name) || table.at(name) != table.at(to);
          };
          if (node.is("Concat") && std::ranges::any_of(node.inputs, differs)) continue;
          join(to, from);
          ties_.emplace(&node, from);
        }
      }
    }
  }

  std::vector<RangeGroup> finish(const Grid& grid) && {
    std::erase_if(groups_, [](const RangeGroup& group) { return group.tensors.empty(); });
    for (RangeGroup& group : groups_) {
      group.deciders = deciders_of(group);
      for (const std::string& name : group.tensors) {
        group.is_at_an_end |= !index_.producer(name) || is_a_result(name, index_);
        group.confident_score = std::max(group.confident_score, confident_score_in(name, index_));
      }
      for (const std::string& name : group.deciders) {
        if (index_.is_output(name)) group.relevant = kEverything;
        for (const Node* reader : index_.value_readers(name)) {
          const Range more = relevant_to(*reader, name, index_, grid);
          group.relevant = {std::min(group.relevant.min, more.min),
                            std::max(group.relevant.max, more.max)};
        }
      }
    }
    return std::move(groups_);
  }

 private:
  void add(const std::string& tensor) {
    group_of_.emplace(tensor, groups_.size());
    groups_.push_back({.tensors = {tensor}});
  }

  void join(const std::string& tensor, const std::string& other) {
    const size_t into = group_of_.at(other);
    if (group_of_.at(tensor) == into) return;
    for (std::string& name : std::exchange(groups_[group_of_.at(tensor)].tensors, {})) {
      group_of_[name] = into;
      groups_[into].tensors.push_back(std::move(name));
    }
  }

  std::vector<std::string> deciders_of(const RangeGroup& group) const {
    std::vector<std::string> deciders;
    for (const std::string& name : group.tensors) {
      const auto uses_it = [&](const Node* reader) { return !ties_.contains({reader, name}); };
      if (index_.is_output(name) || std::ranges::any_of(index_.value_readers(name), uses_it)) {
        deciders.push_back(name);
      }
    }
    return deciders.empty() ? group.tensors : deciders;
  }

  void tie_operands(const Node& concat) {
    for (const std::string& name : concat.inputs) {
      if (graph_.constant(name) || index_.sole_reader(name) != &concat ||
          deciders_of(groups_[group_of_.at(name)]).size() != 1) {
        continue;
      }
      join(name, concat.outputs[0]);
      ties_.emplace(&concat, name);
    }
  }

  const Graph& graph_;
  GraphIndex index_;
  std::vector<RangeGroup> groups_;
  ByName<size_t> group_of_;
  std::set<std::pair<const Node*, std::string>> ties_;  ///< a reader that hands the codes on
};

}  // namespace

bool is_a_result(const std::string& tensor, const GraphIndex& index) {
  return (index.is_output(tensor) && !is_cache_output(tensor)) ||
         std::ranges::any_of(index.value_readers(tensor), [&](const Node* reader) {
           return (moves_elements(reader->op_type) || reader->op_type.ends_with("Softmax")) &&
                  is_a_result(reader->outputs[0], index);
         });
}

std::vector<RangeGroup> find_range_groups(const Graph& graph, const std::vector<Layer>& layers,
                                          const Grid& grid) {
  return Grouper(graph, layers).finish(grid);
}

std::vector<RangeGroup> find_range_groups(const EncodedModel& model, const Grid& grid) {
  return Grouper(model.model.graph, model.encodings.tensors).finish(grid);
}

}  // namespace quantscope::quantize
