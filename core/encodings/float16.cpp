#include "core/encodings/float16.h"

#include <utility>

#include "core/graph/edit.h"
#include "core/graph/graph_index.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/operators.h"
#include "core/tensor/convert.h"

namespace quantscope::inline encodings {
namespace {

using enum ElementType;

class Narrower {
 public:
  Narrower(Graph& graph, const NameSet& nodes) : graph_(graph), nodes_(nodes), names_(graph) {
    stay_wide_.insert(graph.outputs.begin(), graph.outputs.end());
    for (const Node& node : graph.nodes) {
      for (std::string& name : node.captures()) stay_wide_.insert(std::move(name));
    }
  }

  void run() && {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const bool is_half = nodes_.contains(node.outputs[0]);
      // The other operands of a Resize are settings, which ONNX wants in float32.
      const size_t data = is_one_of(node.op_type, {"Resize", "Upsample"}) ? 1 : node.inputs.size();
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (graph_.element_type(node.inputs[i]) != float32) continue;
        const bool takes_half = is_half && i < data;
        if (takes_half != narrowed_.contains(node.inputs[i]) && !reads_shape_only(node)) {
          node.inputs[i] = twin_of(node.inputs[i]);
        }
      }
      is_half ? add_half(std::move(node)) : graph_.nodes.push_back(std::move(node));
    }
    for (const std::string& name : narrowed_) graph_.types[name].element = float16;
  }

 private:
  /// The tensor in the other of the two types.
  const std::string& twin_of(const std::string& name) {
    const auto [entry, is_new] = twins_.try_emplace(name);
    if (!is_new) return entry->second;
    const ElementType type = narrowed_.contains(name) ? float32 : float16;
    entry->second = names_.fresh(name + "_" + std::string(name_of(type)));
    if (const Tensor* constant = graph_.constant(name)) {
      graph_.constants.emplace(entry->second, convert(*constant, type));
    } else {
      graph_.nodes.push_back(cast_node(name, entry->second, type));
    }
    graph_.types[entry->second].element = type;
    return entry->second;
  }

  void add_half(Node node) {
    std::vector<Node> casts;
    for (std::string& output : node.outputs) {
      if (graph_.element_type(output) != float32) continue;
      if (stay_wide_.contains(output)) {
        const std::string wide = output;
        output = twins_[wide] = names_.fresh(wide + "_float16");
        graph_.types[output].element = float16;
        casts.push_back(cast_node(output, wide, float32));
      } else {
        narrowed_.insert(output);
      }
    }
    graph_.nodes.push_back(std::move(node));
    std::ranges::move(casts, std::back_inserter(graph_.nodes));
  }

  Graph& graph_;
  const NameSet& nodes_;
  Names names_;
  NameSet stay_wide_;
  NameSet narrowed_;  ///< tensors that keep their names and change their type
  ByName<std::string> twins_;
};

}  // namespace

void widen_everything(Graph& graph) {
  const auto widen_tensor = [](Tensor& tensor) {
    if (tensor.type() == float16) tensor = convert(tensor, float32);
  };
  for (auto& constant : graph.constants) widen_tensor(constant.second);
  for (auto& [name, type] : graph.types) {
    if (type.element == float16) type.element = float32;
  }
  for (Node& node : graph.nodes) {
    edit_subgraphs(
        node, [](const std::string& /*attribute*/, Graph& nested) { widen_everything(nested); });
    for (auto& [key, attribute] : node.attributes) {
      if (auto* tensor = std::get_if<Tensor>(&attribute)) widen_tensor(*tensor);
      if (is_one_of(key, {"to", "dtype", "output_dtype", "precision"}) &&
          attribute == Attribute(static_cast<int64_t>(float16))) {
        attribute = static_cast<int64_t>(float32);
      }
    }
  }
}

bool has_float16_form(const Node& node, const Graph& graph) {
  // These yield or count indices, which float16 holds only up to 2048, or name their own types.
  const bool needs_float32 =
      is_one_of(node.op_type, {"NonMaxSuppression", "TopK", "RoiAlign", "Range", "CumSum", "Cast",
                               "CastLike", "EyeLike", "Shape", "Size", "Det", "DFT", "STFT"}) ||
      is_random(node.op_type) || node.op_type.ends_with("uantizeLinear");
  const auto is_typed = [&](const std::string& name) {
    return name.empty() || graph.element_type(name) != undefined;
  };
  const auto is_wide = [&](const std::string& name) { return graph.element_type(name) == float32; };
  return node.domain.empty() && !needs_float32 && !node.has_subgraphs() &&
         std::ranges::all_of(node.inputs, is_typed) && is_typed(node.outputs[0]) &&
         (node.op_type == "Dropout" || std::ranges::all_of(node.outputs, is_typed)) &&
         (is_one_of(node.op_type, {"Resize", "Upsample"})
              ? is_wide(node.input(0))
              : std::ranges::any_of(node.inputs, is_wide));
}

void narrow_to_float16(Model& model, const NameSet& nodes) {
  infer_static_types(model);
  Narrower(model.graph, nodes).run();
}

NameSet widen_to_float32(Model& model) {
  infer_static_types(model);
  Graph& graph = model.graph;
  const Graph before = graph;
  const auto was_half = [&](const std::string& name) {
    return before.element_type(name) == float16;
  };
  widen_everything(graph);

  Names names(graph);
  ByName<std::string> inner;
  for (const auto* ends : {&graph.inputs, &graph.outputs}) {
    for (const std::string& name : *ends) {
      if (!was_half(name) || graph.constant(name) || inner.contains(name)) continue;
      inner[name] = names.fresh(name + "_float32");
      graph.types[inner[name]] = std::exchange(graph.types[name], before.types.at(name));
    }
  }
  NameSet half;
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (const std::string& name : graph.inputs) {
    if (inner.contains(name)) graph.nodes.push_back(cast_node(name, inner[name], float32));
  }
  for (Node& node : nodes) {
    const bool was_in_half = std::ranges::any_of(node.inputs, was_half);
    // Of the runtime's own operators, only the model shows which have a float16 form.
    const bool is_all_half = node.domain == "com.microsoft" && was_half(node.outputs[0]) &&
                             !node.op_type.ends_with("uantizeLinear") &&
                             std::ranges::none_of(node.inputs, [&](auto& name) {
                               return before.element_type(name) == float32;
                             });
    redirect_reads(node, inner);
    std::vector<Node> casts;
    for (std::string& name : node.outputs) {
      if (!inner.contains(name)) continue;
      casts.push_back(cast_node(inner[name], name, float16));
      name = casts.back().inputs[0];
    }
    if (was_in_half && (has_float16_form(node, graph) || is_all_half)) half.insert(node.outputs[0]);
    graph.nodes.push_back(std::move(node));
    std::ranges::move(casts, std::back_inserter(graph.nodes));
  }
  return half;
}

}  // namespace quantscope::inline encodings
