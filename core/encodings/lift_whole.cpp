// Every tensor of codes becomes a tensor of the numbers that they stand for, under the same name.
// Quantizers thus become Identity nodes. One stays only where it holds an encoding that not all of
// a tensor's readers share.

#include "core/encodings/lift_whole.h"

#include <format>

#include "core/base/error.h"
#include "core/encodings/constants.h"
#include "core/encodings/encoding_table.h"
#include "core/encodings/float16.h"
#include "core/encodings/quantized_operators.h"
#include "core/graph/edit.h"
#include "core/graph/operators.h"

namespace quantscope::inline encodings {
namespace {

class WholeLifter {
 public:
  WholeLifter(const Model& model, NameSet half)
      : model_(model),
        index_(model.graph),
        found_(find_encodings(index_)),
        result_{model, {.half = std::move(half)}} {}

  EncodedModel run() && {
    for (const auto* ends : {&model_.graph.inputs, &model_.graph.outputs}) {
      for (const std::string& name : *ends) {
        if (!found_.contains(name)) continue;
        result_.encodings.coded_ends.insert(name);
        table().emplace(name, found_.at(name));
      }
    }
    graph().nodes.clear();
    for (const Node& node : model_.graph.nodes) {
      if (!helpers_.contains(&node)) add(node);
    }
    for (const auto& [name, encoding] : found_) {
      if (result_.encodings.coded_ends.contains(name)) {
        graph().types[name].element = ElementType::float32;
      } else {
        graph().types.erase(name);
      }
    }
    drop_unused(graph());
    drop_idle_quantizers();
    return std::move(result_);
  }

 private:
  Graph& graph() { return result_.model.graph; }
  ByName<Encoding>& table() { return result_.encodings.tensors; }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(model_.path, "it cannot be lifted to float: " + cause,
                     "Give the float model that it was made from");
  }

  const Encoding& encoding_of(const std::string& codes) const {
    const auto found = found_.find(codes);
    if (found == found_.end()) refuse(std::format("the scale of '{}' is not constant", codes));
    return found->second;
  }

  void decode_if_constant(const std::string& name) {
    const std::optional<Tensor> codes = constant_value(index_, name);
    if (!codes || !found_.contains(name) || table().contains(name)) return;
    const Encoding& encoding = found_.at(name);
    if (!encoding.fits(codes->shape())) refuse(std::format("the scales of '{}' do not fit", name));
    std::erase_if(graph().nodes, [&](const Node& node) { return node.outputs[0] == name; });
    graph().constants[name] = dequantize(*codes, encoding);
    table().emplace(name, encoding);
  }

  void add(const Node& node) {
    for (const std::string& name : node.captures()) {
      if (found_.contains(name)) refuse("a subgraph reads the codes '" + name + "'");
    }
    if (const auto quantized = as_quantized_operator(node, index_)) {
      add_operator(node, *quantized);
    } else if (quantizes(node) || dequantizes(node)) {
      const std::string& output = node.outputs[0];
      if (node.op_type == "QuantizeLinear") table().emplace(output, encoding_of(output));
      if (dequantizes(node)) encoding_of(node.input(0));
      decode_if_constant(node.input(0));
      graph().nodes.push_back({"", "Identity", "", {node.input(0)}, {output}});
      quantizers_.insert(output);
    } else {
      const bool computes = is_one_of(node.op_type, {"Pad", "Clip", "Relu", "Cast"}) ||
                            node.get<std::string>("mode", "nearest") != "nearest";
      if (computes && found_.contains(node.input(0))) refuse(node.label() + " computes on codes");
      std::ranges::for_each(node.inputs, [&](const auto& name) { decode_if_constant(name); });
      graph().nodes.push_back(node);
      // Codes that were only moved are still codes, to the layer that reads them.
      for (const std::string& name : node.outputs) {
        if (found_.contains(name) && !constant_value(index_, name))
          table().emplace(name, found_.at(name));
      }
    }
  }

  void add_operator(const Node& original, const QuantizedOperator& quantized) {
    Node node = quantized.float_node;
    const Node* source = index_.producer(original.input(0));
    const bool is_dynamic =
        original.is("MatMulInteger") && source && source->is("DynamicQuantizeLinear");
    const bool is_static = original.op_type.starts_with("QLinear") || original.op_type == "QGemm";
    if ((!is_dynamic && !is_static) || node.get<int64_t>("channels_last", 0) != 0) {
      refuse("it has a " + original.op_type + " node");
    }
    node.domain.clear();
    for (const char* own : {"channels_last", "opset"}) node.attributes.erase(own);
    while (node.inputs.back().empty()) node.inputs.pop_back();
    std::ranges::for_each(node.inputs, [&](const auto& name) { decode_if_constant(name); });
    if (is_dynamic) {
      encoding_of(node.input(1));
      result_.encodings.dynamic.insert(node.outputs[0]);
    } else if (found_.contains(node.outputs[0])) {
      table().emplace(node.outputs[0], found_.at(node.outputs[0]));
    }
    helpers_.insert(quantized.helpers.begin(), quantized.helpers.end());
    graph().nodes.push_back(std::move(node));
  }

  void drop_idle_quantizers() {
    // A tensor's only quantizer hands it its encoding.
    const GraphIndex index(graph());
    for (const Node& node : graph().nodes) {
      const std::string& output = node.outputs[0];
      if (!quantizers_.contains(output) || !table().contains(output)) continue;
      if (index.sole_reader(node.input(0)) && !quantizers_.contains(node.input(0)) &&
          table().emplace(node.input(0), table().at(output)).second) {
        table().erase(output);
      }
    }
    std::erase_if(quantizers_, [&](const std::string& name) { return table().contains(name); });
    for (const auto& [gone, present] : drop_identities(graph(), quantizers_)) {
      if (auto entry = table().extract(gone)) table().emplace(present, std::move(entry.mapped()));
      for (NameSet* nodes : {&result_.encodings.dynamic, &result_.encodings.half}) {
        if (nodes->erase(gone) > 0) nodes->insert(present);
      }
    }
  }

  const Model& model_;
  GraphIndex index_;
  ByName<Encoding> found_;
  std::set<const Node*> helpers_;
  NameSet quantizers_;  ///< by the outputs of their Identity nodes
  EncodedModel result_;
};

}  // namespace

EncodedModel lift_whole(Model model) {
  NameSet half = widen_to_float32(model);
  return WholeLifter(model, std::move(half)).run();
}

}  // namespace quantscope::inline encodings
