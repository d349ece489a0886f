#include "core/graph/subgraphs.h"

#include <algorithm>

#include "core/graph/edit.h"

namespace quantscope::inline graph {
namespace {

using Rewrite = std::function<void(Model&, bool)>;

NameSet defined_in(const Graph& graph) {
  NameSet names{""};
  for_each_graph(graph, [&](const Graph& part) {
    for (const auto& constant : part.constants) names.insert(constant.first);
    for (const Node& node : part.nodes) names.insert(node.outputs.begin(), node.outputs.end());
  });
  return names;
}

/// A nested graph, while it stands alone.
class Detached {
 public:
  Detached(const Graph& nested, const std::vector<std::string>& captures, const Model& outer)
      : model(outer.with_graph(nested)), nested_(nested) {
    Graph& graph = model.graph;
    // A loop's state may change its shape from one turn to the next.
    for (const std::string& name : graph.inputs) graph.types[name].shape.reset();
    for (const std::string& name : captures) {
      if (const Tensor* constant = outer.graph.constant(name)) {
        graph.constants.emplace(name, *constant);
        borrowed_.emplace(name, *constant);
      } else if (std::ranges::count(graph.inputs, name) == 0) {
        graph.inputs.push_back(name);
        if (outer.graph.types.contains(name)) graph.types[name] = outer.graph.types.at(name);
      }
    }
  }

  /// New tensors, and outer constants that got other values, must not hide any of the model's.
  void rename_what_is_new(Names& names) {
    Graph& graph = model.graph;
    const NameSet old = defined_in(nested_);
    NameSet added = defined_in(graph);
    std::erase_if(added, [&](const std::string& name) {
      return old.contains(name) || (borrowed_.contains(name) && graph.constant(name) &&
                                    *graph.constant(name) == borrowed_.at(name));
    });
    rename_definitions(graph, added, [&](const std::string& name) { return names.fresh(name); });
  }

  Graph reattached() && {
    Graph& graph = model.graph;
    for (const std::string& name : graph.inputs) {
      graph.types.erase(name);
      if (nested_.types.contains(name)) graph.types.emplace(name, nested_.types.at(name));
    }
    graph.inputs = nested_.inputs;
    for (const auto& constant : borrowed_) graph.constants.erase(constant.first);
    return std::move(graph);
  }

  Model model;

 private:
  const Graph& nested_;
  TensorMap borrowed_;
};

void rewrite_nested(Model& outer, const Rewrite& rewrite, Names& names) {
  for (Node& node : outer.graph.nodes) {
    const std::vector<std::string> captures = node.captures();
    edit_subgraphs(node, [&](const std::string& /*attribute*/, Graph& nested) {
      Detached part(nested, captures, outer);
      rewrite(part.model, true);
      part.rename_what_is_new(names);
      rewrite_nested(part.model, rewrite, names);
      nested = std::move(part).reattached();
    });
  }
}

}  // namespace

void rewrite_every_graph(Model& model, const Rewrite& rewrite) {
  rewrite(model, false);
  Names names(model.graph);
  rewrite_nested(model, rewrite, names);
}

std::vector<const Node*> all_nodes(const Graph& graph) {
  std::vector<const Node*> nodes;
  for_each_graph(graph, [&](const Graph& part) {
    for (const Node& node : part.nodes) nodes.push_back(&node);
  });
  return nodes;
}

}  // namespace quantscope::inline graph
