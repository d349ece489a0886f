#include "core/encodings/lifting/isolate.h"

#include "core/tensor/convert.h"

namespace quantscope::inline encodings {
namespace {

/// For a model that holds a tensor as codes alone.
Node add_quantizer(Model& model, const std::string& input, const std::string& codes,
                   const Encoding& encoding) {
  Node node{.op_type = "QuantizeLinear",
            .inputs = {input, codes + "#scale", codes + "#zero_point"},
            .outputs = {codes}};
  Shape shape;
  if (!encoding.per_tensor()) {
    shape = {std::ssize(encoding.scales)};
    node.attributes.emplace("axis", encoding.axis);
  }
  constexpr int64_t kFirstOpsetWithAllWidths = 21;
  if (bits_of(encoding.type) != 8 && model.opsets[""] < kFirstOpsetWithAllWidths) {
    node.domain = "com.microsoft";
    model.opsets.emplace(node.domain, 1);
  }
  model.graph.constants[node.inputs[1]] = Tensor::of(shape, encoding.scales);
  model.graph.constants[node.inputs[2]] =
      convert(Tensor::of(shape, encoding.zero_points), encoding.type);
  return node;
}

}  // namespace

std::string own_copy(const std::string& tensor) { return tensor + "#own"; }

// A cut renames what the writer yields and leaves the old name to the fed value, so readers need no
// change, not even those inside subgraphs. The writer gets its own copy of the quantizer.
Isolated isolate(const Model& model, const Lifted& lifted,
                 const std::vector<std::string>& tensors) {
  Isolated result{.model = model};
  Graph& graph = result.model.graph;
  const auto own = [&](const std::string& name) {
    std::string renamed = own_copy(name);
    if (const auto type = graph.types.find(name); type != graph.types.end()) {
      graph.types.emplace(renamed, type->second);
    }
    return renamed;
  };

  const NameSet inputs(graph.inputs.begin(), graph.inputs.end());
  const NameSet cut(tensors.begin(), tensors.end());
  for (Node& node : graph.nodes) {
    for (std::string& output : node.outputs) {
      if (cut.contains(output)) output = own(output);
    }
  }

  std::vector<Node> feeders;
  for (const std::string& tensor : tensors) {
    const Stored& stored = lifted.stored.at(tensor);
    if (inputs.contains(tensor)) {
      result.cuts.push_back({.tap = stored.tap});
      continue;
    }
    for (Node node : stored.quantizer) {
      node.name.clear();
      node.inputs[0] = own(node.inputs[0]);
      node.outputs[0] = own(node.outputs[0]);
      graph.nodes.push_back(std::move(node));
    }
    Cut& made = result.cuts.emplace_back(own(stored.tap), tensor, graph.element_type(tensor));
    if (const auto codes = lifted.encodings.find(tensor); codes != lifted.encodings.end()) {
      made.input = tensor + "#given";
      made.input_type = ElementType::float32;
      feeders.push_back(add_quantizer(result.model, made.input, tensor, codes->second));
    }
    if (made.input_type == ElementType::undefined) made.input_type = ElementType::float32;
  }
  for (const Cut& made : result.cuts) {
    if (made.input.empty()) continue;
    graph.inputs.push_back(made.input);
    graph.types[made.input].element = made.input_type;
    graph.types[made.input].shape.reset();
  }
  graph.nodes.insert(graph.nodes.begin(), feeders.begin(), feeders.end());
  return result;
}

}  // namespace quantscope::inline encodings
