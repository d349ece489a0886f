#include "core/run/activation_cache.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "core/graph/graph_index.h"
#include "core/graph/operators.h"
#include "core/run/parts.h"

namespace quantscope::inline run {
namespace {

/// The outputs of the quantizers that both graphs compute from their inputs in the same way.
std::vector<std::string> shared_codes(const Graph& graph, const Graph& other) {
  const GraphIndex index(other);
  NameSet same(graph.inputs.begin(), graph.inputs.end());
  NameSet varying = same;
  for (const auto& [name, constant] : graph.constants) {
    if (const Tensor* twin = other.constant(name); twin && *twin == constant) same.insert(name);
  }
  std::vector<std::string> codes;
  for (const Node& node : graph.nodes) {
    const Node* twin = index.producer(node.outputs[0]);
    const std::vector<std::string> reads = node.reads();
    if (!twin || twin->op_type != node.op_type || twin->inputs != node.inputs ||
        twin->outputs != node.outputs || twin->attributes != node.attributes ||
        is_random(node.op_type) ||
        !std::ranges::all_of(reads, [&](const auto& name) { return same.contains(name); }))
      continue;
    same.insert(node.outputs.begin(), node.outputs.end());
    if (std::ranges::none_of(reads, [&](const auto& name) { return varying.contains(name); }))
      continue;
    varying.insert(node.outputs.begin(), node.outputs.end());
    // The runtime does not hand out codes of float8 or float4.
    if (node.is("QuantizeLinear") && !is_minifloat(graph.element_type(node.input(2))) &&
        !index.is_output(node.outputs[0]))
      codes.push_back(node.outputs[0]);
  }
  return codes;
}

}  // namespace

Model ActivationCache::prepare(const Model& model) {
  NameSet valid;
  for (std::string& name : shared_codes(model.graph, base_)) {
    const auto has_it = [&](const TensorMap& sample) { return sample.contains(name); };
    if (std::ranges::all_of(kept_, has_it)) valid.insert(std::move(name));
  }
  // Only what lies behind all that is kept shortens a later run.
  wanted_ = shared_codes(model.graph, std::exchange(previous_, model.graph));
  const auto is_valid = [&](const std::string& name) { return valid.contains(name); };
  wanted_.erase(wanted_.begin(),
                std::ranges::find_if(wanted_ | std::views::reverse, is_valid).base());
  if (!wanted_.empty()) {
    base_ = model.graph;
    for (TensorMap& sample : kept_)
      std::erase_if(sample, [&](const auto& entry) { return !is_valid(entry.first); });
  }

  std::vector<std::string> outputs = model.graph.outputs;
  outputs.insert(outputs.end(), wanted_.begin(), wanted_.end());
  TensorMap known;
  for (const std::string& name : valid) known.emplace(name, kept_[0].at(name));
  Model part = part_of(model, GraphIndex(model.graph), outputs, known);
  given_ = part.graph.inputs;
  std::erase_if(given_, std::not_fn(is_valid));
  return part;
}

void ActivationCache::add_inputs(size_t sample, TensorMap& inputs) const {
  for (const std::string& name : given_) inputs[name] = kept_[sample].at(name);
}

void ActivationCache::keep(size_t sample, TensorMap tensors) {
  TensorMap& kept = kept_[sample];
  uint64_t bytes = 0;
  for (const auto& [name, tensor] : kept) bytes += tensor.bytes().size();
  // The latest tensors save the most work.
  for (const std::string& name : wanted_ | std::views::reverse) {
    bytes += tensors.at(name).bytes().size();
    if (bytes > room_ / kept_.size()) return;
    kept.insert(tensors.extract(name));
  }
}

}  // namespace quantscope::inline run
