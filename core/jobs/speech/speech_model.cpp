#include "core/jobs/speech/speech_model.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/encodings/lifting/decode_model.h"
#include "core/encodings/merged_model.h"
#include "core/graph/branches.h"
#include "core/graph/edit.h"
#include "core/graph/graph_index.h"
#include "core/graph/onnx/opset.h"
#include "core/run/decoder.h"
#include "core/run/model_inputs.h"
#include "core/samples/text/token_inputs.h"

namespace quantscope::jobs {
namespace {

/// The If of a merged decoder, or null.
const Node* cache_branching(const Model& decoder) {
  const auto found = std::ranges::find_if(decoder.graph.nodes, [&](const Node& node) {
    return is_branching(node) &&
           role_of_input(node.input(0), ElementType::boolean, 1) == InputRole::cache_switch;
  });
  return found == decoder.graph.nodes.end() ? nullptr : &*found;
}

/// Exporters name both models' layers alike. The prefix does not depend on which names collide, so
/// that both sides keep the same names.
void add_prefix(Graph& graph, const std::string& prefix) {
  const auto prefixed = [&](const std::string& name) {
    return "/" + prefix + (name.starts_with('/') ? "" : "/") + name;
  };
  const std::vector<std::string> all = tensors_in_order(graph);
  NameSet inner(all.begin(), all.end());
  for (const std::string& output : graph.outputs) inner.erase(output);
  rename_definitions(graph, inner, prefixed);
  for (Node& node : graph.nodes) {
    if (!node.name.empty()) node.name = prefixed(node.name);
  }
}

/// With the inputs and outputs of `given`, less those that only another branch has.
Model part_of(const Model& joined, const Model& given, const std::string& cut) {
  Model part = joined;
  part.path = given.path;
  part.metadata = given.metadata;
  part.graph = GraphIndex(joined.graph).extract(given.graph.outputs, [&](const std::string& name) {
    return name == cut;
  });
  part.graph.inputs = given.graph.inputs;
  for (const auto* ends : {&given.graph.inputs, &given.graph.outputs}) {
    for (const std::string& name : *ends) part.graph.types[name] = given.graph.types.at(name);
  }
  return part;
}

}  // namespace

SpeechModel::SpeechModel(Model encoder_model, Model decoder_model)
    : encoder(std::move(encoder_model)), decoder(std::move(decoder_model)) {
  const std::vector<InputSpec> inputs = inputs_of(decoder);
  const auto states = std::ranges::find(inputs, InputRole::data, &InputSpec::role);
  if (states == inputs.end() || !TokenDecoder::can_run(decoder, 1) ||
      encoder.graph.outputs.empty()) {
    throw InputError(decoder.path,
                     "it does not take just tokens of any length, caches and the encoder's states",
                     "Export it with Optimum, or compare the encoders' files by themselves");
  }
  states_input = states->name;
}

Model SpeechModel::joined(std::string path) const {
  const Node* branching = cache_branching(decoder);
  Model back = branching ? along_branch(decoder, *branching, false) : decoder;
  Model model = encoder;
  const int64_t opset = std::max(opset_of(model), opset_of(back));
  for (Model* each : {&model, &back}) convert_opset(*each, opset);
  model.path = std::move(path);
  model.ir_version = std::max(model.ir_version, back.ir_version);
  model.opsets.merge(back.opsets);

  Graph& graph = model.graph;
  graph.outputs.resize(1);
  add_prefix(graph, "encoder");
  for (Node& node : back.graph.nodes) redirect_reads(node, {{states_input, states_output()}});
  const GraphIndex index(back.graph);
  for (const std::string& input : back.graph.inputs) {
    if (!index.readers(input).empty()) graph.inputs.push_back(input);
  }
  graph.outputs.insert(graph.outputs.begin(), back.graph.outputs.begin(), back.graph.outputs.end());
  graph.nodes.insert(graph.nodes.end(), back.graph.nodes.begin(), back.graph.nodes.end());
  graph.constants.merge(back.graph.constants);
  graph.types.merge(back.graph.types);
  drop_unused(graph);
  return model;
}

SpeechModel SpeechModel::edited(const Model& joined) const {
  Model first = encoder;
  first.graph.outputs.resize(1);
  Model back = part_of(joined, decoder, states_output());
  for (Node& node : back.graph.nodes) redirect_reads(node, {{states_output(), states_input}});
  if (cache_branching(decoder))
    back = find_quantized_if(decoder.graph)
               ? merge_branches(decoder, false, decode_model(back), true)
               : decoder;
  return {part_of(joined, first, ""), std::move(back)};
}

}  // namespace quantscope::jobs
