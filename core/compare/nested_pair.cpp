#include "core/compare/nested_pair.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/encodings/form.h"
#include "core/encodings/lifting/quantized_operators.h"
#include "core/graph/edit.h"
#include "core/graph/graph_index.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/onnx/opset.h"
#include "core/run/tap.h"
#include "core/samples/data_file.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::compare {
namespace {

/// Memory must not grow with the samples, or with the length of a loop.
constexpr size_t kMostRecorded = 512;
constexpr size_t kMostIterationsPerSample = 8;

using NestedGraph = std::shared_ptr<const Graph>;

std::vector<const Node*> holders_in(const Graph& graph) {
  std::vector<const Node*> holders;
  for (const Node& node : graph.nodes) {
    if (node.is("Loop") || node.is("Scan") || node.is("If")) holders.push_back(&node);
  }
  return holders;
}

Node& holder_at(Graph& graph, const NestedPlace& place) {
  return graph.nodes[graph.position(*holders_in(graph)[place.node])];
}

const Graph& graph_in(const Node& holder, const NestedPlace& place) {
  return *std::get<NestedGraph>(holder.attributes.at(place.attribute));
}

const Node& counterpart_in(const Model& reference, const Model& candidate,
                           const NestedPlace& place) {
  const std::vector<const Node*> holders = holders_in(reference.graph);
  if (!std::ranges::equal(holders, holders_in(candidate.graph), {}, &Node::op_type,
                          &Node::op_type)) {
    throw InputError(candidate.path, "its If, Loop and Scan nodes are not those of the reference",
                     "Compare it with the float model that it was made from");
  }
  return *holders[place.node];
}

/// The outer nodes that give the graph its constants or quantize its operands move into it, so that
/// both sides are left with the same float inputs.
Model detached(Model outer, const NestedPlace& place) {
  infer_static_types(outer);
  const Graph& nested = graph_in(holder_at(outer.graph, place), place);
  const GraphIndex index(outer.graph);
  NameSet varying(outer.graph.inputs.begin(), outer.graph.inputs.end());
  for (const Node& node : outer.graph.nodes) {
    if (std::ranges::any_of(node.reads(), [&](auto& name) { return varying.contains(name); }))
      varying.insert(node.outputs.begin(), node.outputs.end());
  }
  const Node reader{.attributes = {{"body", std::make_shared<const Graph>(nested)}}};
  Graph part = index.extract(reader.captures(), [&](const std::string& name) {
    const Node* writer = index.producer(name);
    return varying.contains(name) && !(writer && writer->op_type.ends_with("uantizeLinear"));
  });
  part.inputs.insert(part.inputs.begin(), nested.inputs.begin(), nested.inputs.end());
  part.outputs = nested.outputs;
  part.nodes.insert(part.nodes.end(), nested.nodes.begin(), nested.nodes.end());
  part.constants.insert(nested.constants.begin(), nested.constants.end());
  part.types.insert(nested.types.begin(), nested.types.end());
  for (const std::string& input : part.inputs) {
    // Inference stops at the runtime's own operators, whose results are float32 as a rule.
    ElementType& element = part.types[input].element;
    if (element == ElementType::undefined) element = ElementType::float32;
  }
  outer.graph = std::move(part);
  return outer;
}

/// The names that a graph in this place must not define, and without what only the old one read.
NameSet vacate(Graph& outer, const NestedPlace& place, std::span<const std::string> captures) {
  holder_at(outer, place).attributes[place.attribute] = std::make_shared<const Graph>();
  const size_t outputs = outer.outputs.size();
  outer.outputs.insert(outer.outputs.end(), captures.begin(), captures.end());
  drop_unused(outer);
  outer.outputs.resize(outputs);
  const std::vector<std::string> names = tensors_in_order(outer);
  NameSet taken(names.begin(), names.end());
  for (const auto& [name, value] : outer.constants) taken.insert(name);
  return taken;
}

/// Makes a loop also yield the inputs of its body, stacked over its iterations. Returns their
/// names.
std::vector<std::string> expose_body_inputs(Graph& outer, const NestedPlace& place) {
  Names names(outer);
  Node& holder = holder_at(outer, place);
  Graph body = graph_in(holder, place);
  std::vector<std::string> stacks;
  for (const std::string& input : body.inputs) {
    const std::string& copy = body.outputs.emplace_back(names.fresh(input + "_copy"));
    body.nodes.push_back({"", "Identity", "", {input}, {copy}});
    body.types[copy] = body.types[input];
    holder.outputs.push_back(stacks.emplace_back(names.fresh(input + "_stack")));
    for (const char* list : {"scan_output_axes", "scan_output_directions"}) {
      if (holder.find<Shape>(list)) std::get<Shape>(holder.attributes.at(list)).push_back(0);
    }
  }
  holder.attributes[place.attribute] = std::make_shared<const Graph>(std::move(body));
  return stacks;
}

class Recording final : public Samples {
 public:
  size_t size() const override { return samples.size(); }
  Sample load(size_t index) const override { return samples[index]; }
  std::vector<std::string> notes() const override { return {}; }
  std::vector<std::string> warnings() const override { return {}; }

  std::vector<Sample> samples;
};

}  // namespace

std::vector<NestedPlace> quantized_places(const Graph& graph) {
  std::vector<NestedPlace> places;
  const std::vector<const Node*> holders = holders_in(graph);
  const auto is_decoded = [index = GraphIndex(graph)](const std::string& name) {
    return index.producer(name) && dequantizes(*index.producer(name));
  };
  for (size_t node = 0; node < holders.size(); ++node) {
    for (const auto& [attribute, value] : holders[node]->attributes) {
      const auto* nested = std::get_if<NestedGraph>(&value);
      if (nested &&
          (form_of(**nested) != Form::float32 ||
           std::ranges::any_of(Node{.attributes = {{attribute, value}}}.captures(), is_decoded)))
        places.push_back({node, attribute});
    }
  }
  return places;
}

NestedPair::NestedPair(const Model& reference, const Model& candidate, NestedPlace place)
    : whole_reference_(reference),
      whole_candidate_(candidate),
      place_(std::move(place)),
      holder_(counterpart_in(reference, candidate, place_)),
      reference_(detached(reference, place_)),
      candidate_(detached(candidate, place_)) {}

std::unique_ptr<Samples> NestedPair::record(const Samples& samples, const Host& host) const {
  Model exposed = whole_reference_;
  const std::vector<std::string>& inputs = reference_.graph.inputs;
  const bool is_branch = holder_.is("If");
  std::vector<std::string> wanted =
      is_branch ? std::vector<std::string>() : expose_body_inputs(exposed.graph, place_);
  const size_t stacks = wanted.size();
  wanted.insert(wanted.end(), inputs.begin() + std::ssize(wanted), inputs.end());
  NameSet distinct(wanted.begin(), wanted.end());
  if (is_branch) distinct.insert(holder_.input(0));
  const Tap tap(exposed, {distinct.begin(), distinct.end()}, {}, host);

  auto recording = std::make_unique<Recording>();
  const std::vector<size_t> chosen = spread_indices(samples.size(), kMostRecorded);
  const size_t per_sample = std::min(kMostRecorded / chosen.size(), kMostIterationsPerSample);
  for (const size_t index : chosen) {
    const Sample sample = samples.load(index);
    TensorMap values;
    tap.run(sample, [&](const std::string& name, const Tensor& tensor) { values[name] = tensor; });
    if (values.size() < distinct.size()) {
      throw InputError(
          whole_reference_.path,
          std::format("its {} reads a sequence, which cannot be recorded", holder_.op_type),
          "Give that graph as a model of its own");
    }
    const size_t turns =
        is_branch ? static_cast<size_t>((to_vector<int64_t>(values.at(holder_.input(0)))[0] != 0) ==
                                        (place_.attribute == "then_branch"))
                  : static_cast<size_t>(values.at(wanted[0]).shape()[0]);
    for (const size_t turn : spread_indices(turns, per_sample)) {
      Sample& step = recording->samples.emplace_back(std::format("{}[{}]", sample.name, turn));
      for (size_t i = 0; i < inputs.size(); ++i) {
        const Tensor& value = values.at(wanted[i]);
        step.inputs[inputs[i]] = i < stacks ? element_of(value, turn) : value;
      }
    }
  }
  return recording;
}

Model NestedPair::in_whole(Model part) const {
  Model whole = whole_candidate_;
  for (Model* model : {&whole, &part})
    convert_opset(*model, std::max(opset_of(whole), opset_of(part)));
  whole.opsets.merge(part.opsets);
  const Graph old = graph_in(holder_at(whole.graph, place_), place_);
  Graph& graph = part.graph;
  Names names(graph);
  Names outer_names(whole.graph);
  const NameSet taken =
      vacate(whole.graph, place_, std::span(graph.inputs).subspan(old.inputs.size()));
  for (const std::string& input : std::exchange(graph.inputs, old.inputs)) {
    graph.types.erase(input);
    if (old.types.contains(input)) graph.types.emplace(input, old.types.at(input));
  }
  rename_definitions(graph, taken, [&](const std::string& name) {
    return outer_names.fresh(names.fresh(name + "_nested"));
  });
  holder_at(whole.graph, place_).attributes[place_.attribute] =
      std::make_shared<const Graph>(std::move(graph));
  return whole;
}

}  // namespace quantscope::compare
