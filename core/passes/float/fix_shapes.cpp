// Inputs and outputs get the sizes that are listed for them, and all other shapes follow.
//
// The model must run at those sizes, and give outputs of the listed ones. Unlisted inputs stay as
// they are, and the list of outputs does too.

#include <algorithm>
#include <format>

#include "core/base/strings.h"
#include "core/graph/operators.h"
#include "core/graph/subgraphs.h"
#include "core/passes/operands.h"
#include "core/passes/passes.h"
#include "core/passes/types.h"
#include "core/run/refusals.h"
#include "core/run/runner.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

constexpr auto kShapesOption = "input_output_name_shapes";

Shape shape_in(const ConfigValue& sizes) {
  Shape shape;
  for (const ConfigValue& size : sizes.items()) {
    if (size.integer() < 1) throw size.error("it is no fixed size", "Give 1 or more");
    shape.push_back(size.integer());
  }
  if (byte_count(ElementType::uint8, shape).value_or(UINT64_MAX) > INT32_MAX)
    throw sizes.error("it has too many elements", "Check the sizes");
  return shape;
}

void check_names(const ConfigValue& listed, const Graph& graph) {
  std::vector<std::string> ends = graph.inputs;
  ends.insert(ends.end(), graph.outputs.begin(), graph.outputs.end());
  listed.allow_only(ends);
  for (const std::string& name : listed.keys()) {
    const Shape* declared = graph.shape(name);
    if (declared && declared->size() != listed.at(name).items().size()) {
      throw listed.at(name).error("the model declares it as " + describe(*declared),
                                  "Give it " + counted(declared->size(), "size"));
    }
  }
}

/// On inputs of ones, which are valid as indices and as divisors. Empty if no run can tell them.
ByName<Shape> shapes_of_outputs(const Model& model, const Runtime& runtime) {
  const Graph& graph = model.graph;
  if (std::ranges::any_of(all_nodes(graph), filters, &Node::op_type)) return {};
  TensorMap inputs;
  for (const std::string& name : graph.inputs) {
    const Shape* shape = graph.shape(name);
    if (!is_fixed(shape) || !is_numeric(graph.element_type(name))) return {};
    inputs[name] = convert(Tensor::of(*shape, std::vector<uint8_t>(element_count(*shape), 1)),
                           graph.element_type(name));
  }
  std::vector<std::string> wanted = graph.outputs;
  std::erase_if(wanted, [&](const std::string& name) { return !holds_numbers(graph, name); });
  ByName<Shape> shapes;
  try {
    const Runner runner(runtime, model, wanted, {.optimize = false});
    Runner::Pass pass(runner, inputs);
    for (const std::string& name : wanted) shapes[name] = pass.get(name).shape();
  } catch (const RuntimeError& error) {
    // An integer may be a setting, such as a sample rate, for which 1 is no value.
    const auto is_integers = [](const auto& input) { return !is_float(input.second.type()); };
    if (!lacks_an_operator(error) && std::ranges::none_of(inputs, is_integers)) throw;
  }
  return shapes;
}

/// What nested graphs declare was for the old sizes.
void open_nested_sizes(Graph& graph) {
  for (Node& node : graph.nodes) {
    edit_subgraphs(node, [](const std::string& /*attribute*/, Graph& nested) {
      for (auto& [name, type] : nested.types) {
        if (type.shape) type = {type.element, Shape(type.shape->size(), kDynamic)};
      }
      open_nested_sizes(nested);
    });
  }
}

void fix(const ConfigValue& listed, const PassContext& context) {
  Graph& graph = context.model.graph;
  check_names(listed, graph);
  const Graph before = graph;
  const auto set_shape = [&](const std::string& name, const Shape& shape) {
    graph.types[name] = {graph.element_type(name), shape};
  };
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.outputs) graph.types[name].shape.reset();
  }
  open_nested_sizes(graph);
  for (const std::string& name : listed.keys()) set_shape(name, shape_in(listed.at(name)));
  settle_types(context.model, context.host.runtime);

  for (const auto& [name, shape] : shapes_of_outputs(context.model, context.host.runtime)) {
    if (listed.find(name) && shape != *graph.shape(name)) {
      throw listed.at(name).error("with these inputs, the model gives it as " + describe(shape),
                                  "List that, or leave the output out");
    }
    set_shape(name, shape);
  }
  for (const auto* ends : {&graph.inputs, &graph.outputs}) {
    for (const std::string& name : *ends) {
      const Shape* old = before.shape(name);
      if (old && !graph.shape(name)) graph.types[name] = before.types.at(name);
      if (!is_fixed(graph.shape(name))) {
        context.outcome.left(name, "no sizes are listed for it");
      } else if (!old || *old != *graph.shape(name)) {
        context.outcome.did({"fixed", "shape"}, name);
      }
    }
  }
}

Rewrite prepare_fixed_shapes(const ConfigValue& options) {
  const ConfigValue& listed = options.at(kShapesOption);
  for (const std::string& name : listed.keys()) shape_in(listed.at(name));
  return std::bind_front(fix, listed);
}

}  // namespace

Pass fix_shapes() {
  return {.name = "fix_shapes",
          .summary = "Gives inputs and outputs fixed sizes.",
          .looks_for = "other sizes than those listed",
          .main_option = {{kShapesOption, "{input: [1, 3, 224, 224]}"}},
          .prepare = prepare_fixed_shapes};
}

}  // namespace quantscope::passes
