// A random node becomes a look-up in a table of draws: element i of its result is entry
// (start + i) mod kDraws. A `seed` would not do, as the runtime's generator moves on with each run.

#include "core/run/fixed_noise.h"

#include <cmath>
#include <numbers>
#include <random>

#include "core/graph/operators.h"

namespace quantscope::inline run {
namespace {

/// A prime, so that the period does not fall in step with rows or channels.
constexpr int64_t kDraws = 65521;

/// The standard's distributions differ between libraries, and its engines do not.
Tensor draw(bool is_normal) {
  std::mt19937 engine;
  const auto uniform = [&] { return (static_cast<double>(engine()) + 0.5) * 0x1p-32; };
  std::vector<float> draws(kDraws);
  for (float& value : draws) {
    const double first = uniform();
    value = static_cast<float>(is_normal ? std::sqrt(-2 * std::log(first)) *
                                               std::cos(2 * std::numbers::pi * uniform())
                                         : first);
  }
  return Tensor::of({kDraws}, draws);
}

/// What follows a '#' marks a copy of a tensor that Quantscope has made.
int64_t start_for(std::string_view label) {
  int64_t start = 0;
  for (const char letter : label.substr(0, label.find('#')))
    start = (start * 4099 + static_cast<unsigned char>(letter)) % kDraws;
  return start * 40503 % kDraws;
}

void add_look_up(const Node& node, Graph& graph) {
  static const Tensor kNormal = draw(true);
  static const Tensor kUniform = draw(false);
  const auto constant = [&](const char* role, Tensor value) {
    return graph.constants.emplace(node.outputs[0] + "#" + role, std::move(value)).first->first;
  };
  const auto add = [&](const char* op_type, std::vector<std::string> inputs) {
    const std::string output = node.outputs[0] + "#" + std::to_string(graph.nodes.size());
    graph.nodes.push_back({"", op_type, "", std::move(inputs), {output}});
    return output;
  };
  const auto whole = [&](const char* role, int64_t value) {
    return constant(role, Tensor::of<int64_t>({}, {value}));
  };

  const bool has_input = !node.input(0).empty();
  const Shape sizes = node.get<Shape>("shape", {});
  const auto list = [&](const char* role, const Shape& values) {
    return constant(role, Tensor::of({std::ssize(values)}, values));
  };
  std::string shape = has_input ? add("Shape", {node.input(0)}) : list("shape", sizes);
  const bool picks_classes = node.op_type == "Multinomial";
  if (picks_classes) {  // [rows, draws, 1], to stand against [rows, 1, classes]
    shape = add("Concat", {add("Gather", {shape, list("first", {0})}),
                           list("rest", {node.get<int64_t>("sample_size", 1), 1})});
    graph.nodes.back().attributes.emplace("axis", int64_t{0});
  }
  const std::string count = add("ReduceProd", {shape});
  graph.nodes.back().attributes.emplace("keepdims", int64_t{0});
  const std::string start = whole("start", start_for(node.label()));
  const std::string places = add("Range", {start, add("Add", {start, count}), whole("step", 1)});
  const bool is_normal = node.op_type.starts_with("RandomNormal");
  const std::string table = constant("draws", is_normal ? kNormal : kUniform);
  std::string values = add(
      "Reshape", {add("Gather", {table, add("Mod", {places, whole("period", kDraws)})}), shape});

  const auto in_float = [&](const std::string& tensor) {
    graph.nodes.push_back(
        cast_node(tensor, tensor + "#float#" + node.outputs[0], ElementType::float32));
    return graph.nodes.back().outputs[0];
  };
  if (node.op_type == "Bernoulli") {
    values = add("Less", {values, in_float(node.input(0))});
  } else if (picks_classes) {  // the first class whose cumulative probability exceeds the draw
    const std::string sums =
        add("CumSum", {add("Softmax", {in_float(node.input(0))}), whole("axis", 1)});
    const std::string rows = add("Reshape", {sums, list("rows", {0, 1, -1})});
    values = add("ArgMax", {in_float(add("Less", {values, rows}))});
    graph.nodes.back().attributes = {{"axis", int64_t{2}}, {"keepdims", int64_t{0}}};
  } else {
    const float offset = node.get(is_normal ? "mean" : "low", 0.0F);
    const float factor = is_normal ? node.get("scale", 1.0F) : node.get("high", 1.0F) - offset;
    values = add("Mul", {values, constant("factor", Tensor::of<float>({}, {factor}))});
    values = add("Add", {values, constant("offset", Tensor::of<float>({}, {offset}))});
  }
  ElementType type = element_type_from_onnx(
      node.get<int64_t>("dtype", picks_classes ? static_cast<int64_t>(ElementType::int32) : 0));
  if (type == ElementType::undefined) type = graph.element_type(node.input(0));
  if (type == ElementType::undefined) type = ElementType::float32;
  graph.nodes.push_back(cast_node(values, node.outputs[0], type));
}

}  // namespace

Graph with_fixed_noise(Graph graph) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    edit_subgraphs(node, [](const std::string&, Graph& nested) {
      nested = with_fixed_noise(std::move(nested));
    });
    if (node.domain.empty() && is_random(node.op_type)) {
      add_look_up(node, graph);
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
  return graph;
}

}  // namespace quantscope::inline run
