#include "core/passes/encoded.h"

#include <algorithm>
#include <format>

#include "core/encodings/form.h"
#include "core/encodings/lifting/decode_model.h"
#include "core/encodings/lifting/quantized_operators.h"
#include "core/encodings/writing/write.h"
#include "core/graph/edit.h"
#include "core/graph/onnx/opset.h"
#include "core/graph/subgraphs.h"
#include "core/passes/operands.h"

namespace quantscope::passes {
namespace {

/// What a table of encodings cannot say, so that writing it back would change the model.
std::optional<std::string> obstacle_in(const Graph& graph) {
  const GraphIndex index(graph);
  for (const Node& node : graph.nodes) {
    if (!quantizes(node) && !dequantizes(node)) continue;
    if (node.op_type.starts_with("Extended"))
      return "its " + node.op_type + " nodes are not ONNX's quantizers";
    if (bits_of(graph.element_type(node.input(1))) == 16)
      return "its scales have 16 bits. Put onnx_convert_fp16_to_fp32 first";
    const Node* encoder = encoder_of(node, index);
    if (encoder && graph.constant(node.input(1)) && !are_inverses(*encoder, node, index))
      return "'" + node.label() + "' reads its codes at another scale than they are written with";
  }
  return std::nullopt;
}

std::optional<EncodedModel> lifted(const PassContext& context) {
  if (const std::optional<std::string> obstacle = obstacle_in(context.model.graph)) {
    context.outcome.decline(*obstacle);
    return std::nullopt;
  }
  try {
    return decode_fully(context.model);
  } catch (const InputError& error) {
    context.outcome.decline(error.cause());
    return std::nullopt;
  }
}

void tell_of_side_effects(const Encodings& before, const EncodedModel& after, const Model& written,
                          const PassContext& context) {
  for (const std::string& end : before.coded_ends) {
    if (after.encodings.tensors.at(end) == before.tensors.at(end)) continue;
    context.outcome.warnings.push_back(std::format(
        "'{}' has another scale than before: change the application that uses it.", end));
  }
  if (form_of(context.model.graph) == Form::qoperator)
    context.outcome.notes.emplace_back("The QOperator model was written as Q/DQ.");
  if (opset_of(written) != opset_of(context.model))
    context.outcome.notes.push_back(
        std::format("Its quantizers took the model to opset {}.", opset_of(written)));
}

}  // namespace

Encoding* EncodedContext::find(const std::string& tensor) const {
  const auto found = encoded.encodings.tensors.find(tensor);
  return found == encoded.encodings.tensors.end() ? nullptr : &found->second;
}

Encoding& EncodedContext::own_encoding(Node& node, size_t operand) const {
  std::string& name = node.inputs[operand];
  ByName<Encoding>& table = encoded.encodings.tensors;
  const auto reads_it = [&](const Node& other) {
    return std::ranges::count(other.reads(), name) > 0;
  };
  if (std::ranges::count_if(graph().nodes, reads_it) > 1) {
    const std::string shared = std::exchange(name, Names(graph()).fresh(name));
    graph().constants.emplace(name, graph().constants.at(shared));
    table.emplace(name, table.at(shared));
  }
  return table.at(name);
}

Rewrite on_encodings(std::function<void(const EncodedContext&)> edit) {
  return [edit = std::move(edit)](const PassContext& context) {
    std::optional<EncodedModel> model = lifted(context);
    if (!model) return;
    if (std::ranges::any_of(all_nodes(model->model.graph),
                            [](const Node* node) { return dequantizes(*node); }))
      context.outcome.warnings.emplace_back("Quantizers in subgraphs are left as they are.");
    const Encodings before = model->encodings;
    edit({*model, context});
    if (context.outcome.changed() == 0) return;
    Model written = write_encodings(model->model, model->encodings);
    NameSet holders;
    for (const Node& node : written.graph.nodes) {
      if (holds_a_quantizer(node)) holders.insert(node.outputs[0]);
    }
    drop_identities(written.graph, holders);
    tell_of_side_effects(before, *model, written, context);
    context.model = std::move(written);
  };
}

}  // namespace quantscope::passes
