#include "core/run/parts.h"

#include "core/run/runner.h"

namespace quantscope::inline run {

Model part_of(const Model& whole, const GraphIndex& index, std::span<const std::string> outputs,
              const TensorMap& given) {
  Graph part =
      index.extract(outputs, [&](const std::string& name) { return given.contains(name); });
  for (const auto& [name, value] : given) {
    if (part.constants.erase(name) > 0) part.inputs.push_back(name);
  }
  // Type inference stops at unknown operators, so only the values are certain.
  for (const std::string& name : part.inputs) {
    if (const auto value = given.find(name); value != given.end())
      part.types[name] = {value->second.type()};
  }
  return whole.with_graph(std::move(part));
}

Boundaries::Boundaries(const Graph& graph, const NameSet& kept)
    : inputs_(graph.inputs.begin(), graph.inputs.end()) {
  for (const std::string& input : graph.inputs) last_read_[input] = 0;
  for (size_t position = 0; position < graph.nodes.size(); ++position) {
    const Node& node = graph.nodes[position];
    bool varies = false;
    for (const std::string& name : node.reads()) {
      const auto entry = last_read_.find(name);
      if (entry == last_read_.end()) continue;
      entry->second = position;
      varies = true;
    }
    for (const std::string& output : node.outputs) {
      if ((varies && !output.empty()) || kept.contains(output)) last_read_[output] = position;
    }
  }
  for (const std::string& output : graph.outputs) last_read_[output] = graph.nodes.size();
}

std::optional<size_t> Boundaries::last_read(const std::string& tensor) const {
  const auto entry = last_read_.find(tensor);
  return entry == last_read_.end() ? std::nullopt : std::optional(entry->second);
}

bool Boundaries::crosses(const std::string& tensor, size_t place) const {
  return inputs_.contains(tensor) || last_read(tensor) >= place;
}

Model Boundaries::part_up_to(size_t end, const Model& model, const GraphIndex& index,
                             const TensorMap& values) const {
  std::vector<std::string> outputs;
  for (const Node& node : std::span(model.graph.nodes).first(end)) {
    std::ranges::copy_if(node.outputs, std::back_inserter(outputs), [&](const std::string& name) {
      return crosses(name, end) && !values.contains(name) && holds_numbers(model.graph, name);
    });
  }
  return part_of(model, index, outputs, values);
}

void Boundaries::advance(TensorMap& values, TensorMap results, size_t end) const {
  values.merge(results);
  std::erase_if(values, [&](const auto& entry) { return !crosses(entry.first, end); });
}

}  // namespace quantscope::inline run
