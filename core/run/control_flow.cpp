// If, Loop and Scan as the ONNX standard defines them from opset 9 on, for tensors of numbers.

#include "core/run/control_flow.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/graph/nested.h"
#include "core/run/runner.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::inline run {
namespace {

using Tensors = std::vector<Tensor>;

int64_t number_in(const Tensor& tensor) {
  if (tensor.size() != 1) throw RuntimeError("a condition or a count has several elements");
  return to_vector<int64_t>(tensor)[0];
}

/// Moves one axis to another place, and keeps the order of the rest.
Tensor with_axis_moved(const Tensor& tensor, int64_t from, int64_t to) {
  const std::optional<size_t> source = resolve_axis(from, tensor.rank());
  const std::optional<size_t> target = resolve_axis(to, tensor.rank());
  if (!source || !target) throw RuntimeError("a Scan's axis is out of range");
  Shape order(tensor.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + static_cast<ptrdiff_t>(*source));
  order.insert(order.begin() + static_cast<ptrdiff_t>(*target), static_cast<int64_t>(*source));
  return transpose(tensor, order);
}

/// A nested graph that takes and gives its tensors by position.
class Body {
 public:
  Body(const Runtime& runtime, Model model, const Simulator& simulator)
      : declared_(model.graph.types), inputs_(model.graph.inputs), outputs_(model.graph.outputs) {
    // What a loop carries may change its shape.
    for (const std::string& input : inputs_) model.graph.types[input].shape.reset();
    runner_ = std::make_shared<const Runner>(runtime, model, outputs_,
                                             RunOptions{.simulator = &simulator});
  }

  bool is_simulated() const { return runner_->is_simulated(); }
  const std::vector<std::string>& inputs() const { return inputs_; }
  size_t output_count() const { return outputs_.size(); }

  /// `own` are its first inputs, and `around` has the others.
  Tensors run(const Tensors& own, TensorMap around) const {
    for (size_t i = 0; i < own.size(); ++i) around[inputs_[i]] = own[i];
    const TensorMap results = runner_->run(around);
    Tensors outputs;
    for (const std::string& name : outputs_) outputs.push_back(results.at(name));
    return outputs;
  }

  /// One number for an input, which may be declared as a scalar or as a list.
  Tensor single(size_t input, ElementType type, int64_t value) const {
    const std::optional<Shape>& shape = declared_.at(inputs_[input]).shape;
    return convert(Tensor::of<int64_t>(Shape(shape ? shape->size() : 0, 1), {value}), type);
  }

  /// An output's values of all iterations, along a new first axis.
  Tensor collected(size_t output, const Tensors& entries) const {
    if (entries.empty()) {
      const auto type = declared_.find(outputs_[output]);
      if (type == declared_.end()) throw RuntimeError("a loop without iterations has no type");
      Shape shape = type->second.shape.value_or(Shape());
      shape.insert(shape.begin(), 0);
      std::ranges::replace(shape, kDynamic, 0);
      return Tensor::zeros(type->second.element, std::move(shape));
    }
    const auto differs = [&](const Tensor& entry) { return entry.shape() != entries[0].shape(); };
    if (std::ranges::any_of(entries, differs))
      throw RuntimeError("an output of a loop changes its shape between iterations");
    return stacked(entries);
  }

 private:
  decltype(Graph::types) declared_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  std::shared_ptr<const Runner> runner_;
};

Tensors operands_of(const Node& node, size_t first, size_t end, const TensorMap& values) {
  Tensors operands;
  for (size_t i = first; i < end; ++i) operands.push_back(values.at(node.inputs[i]));
  return operands;
}

/// Moves the last of an iteration's results to the ends of their lists.
void collect(Tensors& results, std::vector<Tensors>& lists) {
  for (Tensors& list : lists | std::views::reverse) {
    list.push_back(std::move(results.back()));
    results.pop_back();
  }
}

Tensors run_loop(const Node& node, const Body& body, const TensorMap& values) {
  const auto given = [&](size_t operand, int64_t otherwise) {
    return node.input(operand).empty() ? otherwise : number_in(values.at(node.input(operand)));
  };
  // The condition, and then what is carried.
  Tensors state = operands_of(node, 2, node.inputs.size(), values);
  state.insert(state.begin(), body.single(1, ElementType::boolean, given(1, 1)));
  std::vector<Tensors> lists(body.output_count() - state.size());
  const int64_t count = given(0, INT64_MAX);
  for (int64_t turn = 0; turn < count && number_in(state[0]) != 0; ++turn) {
    state.insert(state.begin(), body.single(0, ElementType::int64, turn));
    state = body.run(state, values);
    collect(state, lists);
  }
  const size_t first_list = state.size();
  state.erase(state.begin());
  for (size_t i = 0; i < lists.size(); ++i)
    state.push_back(body.collected(first_list + i, lists[i]));
  return state;
}

Tensors run_scan(const Node& node, const Body& body, const TensorMap& values) {
  const auto entry = [&](const char* list, size_t index) {
    const auto* entries = node.find<Shape>(list);
    return entries ? entries->at(index) : 0;
  };
  const size_t carried =
      node.inputs.size() - static_cast<size_t>(node.get<int64_t>("num_scan_inputs", 1));
  Tensors state = operands_of(node, 0, carried, values);
  Tensors scanned = operands_of(node, carried, node.inputs.size(), values);
  for (size_t i = 0; i < scanned.size(); ++i) {
    scanned[i] = with_axis_moved(scanned[i], entry("scan_input_axes", i), 0);
    if (scanned[i].shape()[0] != scanned[0].shape()[0])
      throw RuntimeError("the inputs of a Scan differ in length");
  }
  const auto length = static_cast<size_t>(scanned[0].shape()[0]);
  std::vector<Tensors> lists(body.output_count() - carried);
  for (size_t turn = 0; turn < length; ++turn) {
    for (size_t i = 0; i < scanned.size(); ++i) {
      const bool is_backwards = entry("scan_input_directions", i) != 0;
      state.push_back(element_of(scanned[i], is_backwards ? length - 1 - turn : turn));
    }
    state = body.run(state, values);
    collect(state, lists);
  }
  for (size_t i = 0; i < lists.size(); ++i) {
    if (entry("scan_output_directions", i) != 0) std::ranges::reverse(lists[i]);
    state.push_back(
        with_axis_moved(body.collected(carried + i, lists[i]), 0, entry("scan_output_axes", i)));
  }
  return state;
}

Tensors run_control_flow(const Node& node, const ByName<Body>& bodies, const TensorMap& values) {
  if (node.is("Loop")) return run_loop(node, bodies.at("body"), values);
  if (node.is("Scan")) return run_scan(node, bodies.at("body"), values);
  const bool condition = number_in(values.at(node.input(0))) != 0;
  return bodies.at(condition ? "then_branch" : "else_branch").run({}, values);
}

Kernel kernel_of(const Node& node, const ByName<Body>& bodies) {
  NameSet read(node.inputs.begin(), node.inputs.end());
  read.erase("");
  for (const auto& [attribute, body] : bodies) {
    const auto own = std::ssize(graph_in(node, {.attribute = attribute}).inputs);
    read.insert(body.inputs().begin() + own, body.inputs().end());
  }
  const std::vector<std::string> inputs(read.begin(), read.end());
  return {.inputs = inputs, .compute_all = [=](std::span<const Tensor> operands) {
            TensorMap values;
            for (size_t i = 0; i < inputs.size(); ++i) values.emplace(inputs[i], operands[i]);
            const Tensors outputs = run_control_flow(node, bodies, values);
            TensorMap results;
            for (size_t i = 0; i < node.outputs.size(); ++i)
              results[node.outputs[i]] = outputs.at(i);
            return results;
          }};
}

}  // namespace

Kernels control_flow_kernels(const Runtime& runtime, const Model& model,
                             const Simulator& simulator) {
  const std::vector<const Node*> holders = holders_in(model.graph);
  std::vector<ByName<Body>> bodies(holders.size());
  for (const NestedPlace& place : nested_places(model.graph))
    bodies[place.node].try_emplace(place.attribute, runtime, detached(model, place), simulator);
  Kernels kernels;
  for (size_t i = 0; i < holders.size(); ++i) {
    if (std::ranges::any_of(bodies[i] | std::views::values, &Body::is_simulated))
      kernels.emplace(holders[i]->outputs[0], kernel_of(*holders[i], bodies[i]));
  }
  return kernels;
}

}  // namespace quantscope::inline run
