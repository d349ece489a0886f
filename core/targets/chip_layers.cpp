#include "core/targets/chip_layers.h"

#include <algorithm>
#include <set>

#include "core/encodings/constants.h"
#include "core/graph/operators.h"

namespace quantscope::targets {
namespace {

std::vector<std::string> operands_of(const Node& node) {
  std::vector<std::string> operands = node.inputs;
  operands.resize(coded_operand_count(node));
  return operands;
}

void fuse_followers(ChipLayer& layer, const GraphIndex& index, const ByName<Encoding>& table) {
  const auto fuse = [&](const Node& next) {
    layer.last = &next;
    layer.output = next.outputs[0];
  };
  if (const std::optional<size_t> add = layer.linear ? layer.linear->bias_add() : std::nullopt) {
    table.contains(layer.output) ? layer.linear.value().leave_out_bias_add()
                                 : fuse(index.graph().nodes[*add]);
  }
  if (clamps(layer.head->op_type))
    layer.clamp = clamp_bounds(*layer.head, index).value_or(layer.clamp);
  while (!table.contains(layer.output)) {
    const Node* next = index.sole_reader(layer.output);
    if (!next || next->input(0) != layer.output) return;
    const auto bounds = clamps(next->op_type) ? clamp_bounds(*next, index) : std::nullopt;
    if (!bounds && !(next->is("LeakyRelu") && !clamps(layer.last->op_type))) return;
    if (bounds) {
      layer.clamp = {std::clamp(layer.clamp.min, bounds->min, bounds->max),
                     std::clamp(layer.clamp.max, bounds->min, bounds->max)};
    }
    fuse(*next);
  }
}

}  // namespace

bool ChipLayer::is_pinned() const {
  return clamp.max > 0 && std::isfinite(clamp.max) && (clamp.min == 0 || clamp.min == -clamp.max);
}

std::vector<ChipLayer> find_chip_layers(const EncodedModel& model) {
  const Graph& graph = model.model.graph;
  const ByName<Encoding>& table = model.encodings.tensors;
  const GraphIndex index(graph);
  const auto is_encoded = [&](const std::string& name) { return table.contains(name); };
  std::vector<ChipLayer> layers;
  std::set<const Node*> fused;
  for (const Node& node : graph.nodes) {
    if (fused.contains(&node) || reads_shape_only(node)) continue;
    const size_t outputs = node.op_type == "Split" ? node.outputs.size() : 1;
    for (const std::string& output : std::span(node.outputs).first(outputs)) {
      ChipLayer layer{&node, &node, operands_of(node), LinearLayer::of(node, index), output};
      fuse_followers(layer, index, table);
      for (std::string name = output; name != layer.output;
           name = index.sole_reader(name)->outputs[0]) {
        fused.insert(index.sole_reader(name));
      }
      layer.is_quantized =
          is_encoded(layer.output) && std::ranges::all_of(layer.operands, is_encoded);
      layers.push_back(std::move(layer));
    }
  }
  return layers;
}

}  // namespace quantscope::targets
