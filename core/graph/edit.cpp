#include "core/graph/edit.h"

#include <ranges>
#include <utility>

namespace quantscope::inline graph {
namespace {

void rename(std::vector<std::string>& names, const ByName<std::string>& old_to_new) {
  for (std::string& name : names) {
    if (const auto found = old_to_new.find(name); found != old_to_new.end()) name = found->second;
  }
}

}  // namespace

Names::Names(const Graph& graph) {
  for_each_graph(graph, [&](const Graph& part) {
    taken_.insert(part.inputs.begin(), part.inputs.end());
    for (const auto& constant : part.constants) taken_.insert(constant.first);
    for (const Node& node : part.nodes) {
      taken_.insert(node.name);
      taken_.insert(node.outputs.begin(), node.outputs.end());
    }
  });
}

std::string Names::fresh(const std::string& wish) {
  std::string name = wish;
  for (size_t copy = 2; !taken_.insert(name).second; ++copy) {
    name = wish + "_" + std::to_string(copy);
  }
  return name;
}

void redirect_reads(Node& node, const ByName<std::string>& old_to_new) {
  rename(node.inputs, old_to_new);
  edit_subgraphs(node, [&](const std::string& /*attribute*/, Graph& nested) {
    for (Node& inner : nested.nodes) redirect_reads(inner, old_to_new);
    rename(nested.outputs, old_to_new);
  });
}

void rename_definitions(Graph& graph, const NameSet& names,
                        const std::function<std::string(const std::string&)>& new_name) {
  ByName<std::string> renamed;
  const auto rename = [&](const std::string& name) {
    const std::string& fresh = renamed[name] = new_name(name);
    if (auto type = graph.types.extract(name)) graph.types[fresh] = std::move(type.mapped());
    return fresh;
  };
  for (const std::string& name : names) {
    if (auto entry = graph.constants.extract(name)) graph.constants[rename(name)] = entry.mapped();
  }
  for (Node& node : graph.nodes) {
    redirect_reads(node, renamed);
    for (std::string& output : node.outputs) {
      if (!output.empty() && names.contains(output)) output = rename(output);
    }
  }
  for (std::string& output : graph.outputs) {
    if (renamed.contains(output)) output = renamed.at(output);
  }
}

void insert_behind_writers(Graph& graph, ByName<Node> by_input) {
  std::vector<Node> nodes;
  const auto insert_behind = [&](const std::string& tensor) {
    if (auto entry = by_input.extract(tensor)) nodes.push_back(std::move(entry.mapped()));
  };
  std::ranges::for_each(graph.inputs, insert_behind);
  for (const Node& node : graph.nodes) {
    nodes.push_back(node);
    std::ranges::for_each(node.outputs, insert_behind);
  }
  graph.nodes = std::move(nodes);
}

ByName<std::string> drop_identities(Graph& graph, const NameSet& tensors) {
  const NameSet outputs(graph.outputs.begin(), graph.outputs.end());
  ByName<std::string> replaced;
  const auto present_name = [&](std::string name) {
    while (replaced.contains(name)) name = replaced.at(name);
    return name;
  };
  NameSet computed;
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (node.is("Identity") && tensors.contains(node.outputs[0])) {
      const std::string source = present_name(node.input(0));
      if (!outputs.contains(node.outputs[0])) {
        replaced.emplace(node.outputs[0], source);
        continue;
      }
      if (computed.contains(source) && !outputs.contains(source)) {
        replaced.emplace(source, node.outputs[0]);
        continue;
      }
    }
    computed.insert(node.outputs.begin(), node.outputs.end());
    graph.nodes.push_back(std::move(node));
  }
  for (auto& [old_name, new_name] : replaced) new_name = present_name(new_name);
  for (Node& node : graph.nodes) {
    redirect_reads(node, replaced);
    rename(node.outputs, replaced);
  }
  return replaced;
}

size_t drop_unused(Graph& graph) {
  NameSet needed(graph.outputs.begin(), graph.outputs.end());
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  for (const Node& node : graph.nodes | std::views::reverse) {
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    for (std::string& name : node.reads()) needed.insert(std::move(name));
  }
  const size_t dropped = std::erase_if(
      graph.nodes, [&](const Node& node) { return std::ranges::none_of(node.outputs, is_needed); });
  needed.insert(graph.inputs.begin(), graph.inputs.end());
  const auto is_idle = [&](const auto& entry) { return !is_needed(entry.first); };
  std::erase_if(graph.constants, is_idle);
  std::erase_if(graph.types, is_idle);
  return dropped;
}

}  // namespace quantscope::inline graph
