#include "core/targets/clamps.h"

#include <algorithm>
#include <cmath>

#include "core/encodings/grid.h"
#include "core/graph/constants.h"
#include "core/graph/edit.h"
#include "core/graph/onnx/opset.h"
#include "core/graph/operators.h"

namespace quantscope::targets {
namespace {

constexpr double kRelu6 = 6;
/// From here on, a Clip's bounds are inputs.
constexpr int64_t kClipInputsOpset = 11;

Node clamp_node(const std::string& from, const std::string& to, Range bounds, Model& model,
                Names& names) {
  if (bounds == Range{0, INFINITY}) return {"", "Relu", "", {from}, {to}};
  Node clip{"", "Clip", "", {from}, {to}};
  for (const auto& [end, bound] : {std::pair("min", bounds.min), std::pair("max", bounds.max)}) {
    if (opset_of(model) < kClipInputsOpset) {
      clip.attributes[end] = static_cast<float>(bound);
      continue;
    }
    clip.inputs.push_back(names.fresh(to + "_" + end));
    model.graph.constants[clip.inputs.back()] = Tensor::of<float>({}, {static_cast<float>(bound)});
  }
  return clip;
}

}  // namespace

NameSet never_negative(const Graph& graph) {
  const GraphIndex index(graph);
  NameSet found;
  const auto is_found = [&](const std::string& name) { return found.contains(name); };
  for (const Node& node : graph.nodes) {
    const std::string& op = node.op_type;
    const bool makes = is_one_of(op, {"Sigmoid", "HardSigmoid", "Softmax", "Abs", "Exp", "Sqrt"}) ||
                       (clamps(op) && clamp_bounds(node, index).value_or(Range{-1, 0}).min >= 0);
    const bool keeps = is_one_of(op, {"Add", "Mul", "Concat"})
                           ? std::ranges::all_of(node.inputs, is_found)
                           : is_found(node.input(0)) &&
                                 node.get<std::string>("mode", "") != "cubic" &&
                                 (op != "Pad" || node.input(2).empty()) &&
                                 (moves_elements(op) || pools(op) || op == "ReduceMean");
    if (makes || keeps) found.insert(node.outputs.begin(), node.outputs.end());
  }
  return found;
}

void restore_clamps(EncodedModel& model) {
  const Graph& graph = model.model.graph;
  const NameSet known = never_negative(graph);
  ByName<Range> bounds;
  for (const Node& node : graph.nodes) {
    const auto encoding = model.encodings.tensors.find(node.outputs[0]);
    const bool only_moves =
        moves_elements(node.op_type) && !is_one_of(node.op_type, {"Concat", "Identity"});
    const auto input = model.encodings.tensors.find(node.input(0));
    if (encoding == model.encodings.tensors.end() || !encoding->second.per_tensor() ||
        known.contains(encoding->first) || clamps(node.op_type))
      continue;
    const Range reach = reach_of(encoding->second);
    // What a pass-through node or a pool hands on has been clamped before.
    const bool is_clamped_before = (only_moves || pools(node.op_type) || node.is("ReduceMean")) &&
                                   input != model.encodings.tensors.end() &&
                                   reach_of(input->second).min == 0;
    if (reach.min != 0 || is_clamped_before) continue;
    const bool ends_at_six = std::abs(reach.max - kRelu6) < encoding->second.scales[0] / 16;
    bounds.emplace(encoding->first, Range{0, ends_at_six ? kRelu6 : INFINITY});
  }
  clamp_tensors(model.model, bounds);
}

void clamp_tensors(Model& model, const ByName<Range>& bounds) {
  Graph& graph = model.graph;
  Names names(graph);
  for (Node& node : std::exchange(graph.nodes, {})) {
    const auto own = bounds.find(node.outputs[0]);
    if (own == bounds.end()) {
      graph.nodes.push_back(std::move(node));
    } else if (clamps(node.op_type)) {
      graph.nodes.push_back(clamp_node(node.input(0), own->first, own->second, model, names));
      graph.nodes.back().name = node.name;
    } else {
      const std::string unclamped = node.outputs[0] = names.fresh(own->first + "_unclamped");
      graph.nodes.push_back(std::move(node));
      graph.nodes.push_back(clamp_node(unclamped, own->first, own->second, model, names));
    }
  }
}

}  // namespace quantscope::targets
