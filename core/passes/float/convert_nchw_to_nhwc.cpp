// An input becomes NHWC, with a Transpose [0, 3, 1, 2] after it. An output gets a Transpose
// [0, 2, 3, 1] and the name <name>_transpose. If it was quantized, it is so again after the
// Transpose, as <name>_transpose_DequantizeLinear. The layers stay as they are.
//
// The tensor must have four axes, and fixed sizes along the last three.

#include <algorithm>
#include <format>

#include "core/base/strings.h"
#include "core/encodings/lifting/quantized_operators.h"
#include "core/graph/edit.h"
#include "core/graph/graph_index.h"
#include "core/passes/operands.h"
#include "core/passes/passes.h"

namespace quantscope::passes {
namespace {

constexpr auto kLayoutOption = "convert_nchw_to_nhwc";
using Axes = std::vector<int64_t>;

ValueType channels_last(ValueType type) {
  std::ranges::rotate(std::span(*type.shape).subspan(1),
                      std::span(*type.shape).subspan(1).begin() + 1);
  type.size_names.resize(1);
  return type;
}

class Converter {
 public:
  explicit Converter(const PassContext& context)
      : graph_(context.model.graph), outcome_(context.outcome), names_(graph_) {}

  void convert(const std::string& name) {
    const bool is_input = std::ranges::count(graph_.inputs, name) > 0;
    const Shape* shape = graph_.shape(name);
    if (!shape || shape->size() != 4 || std::ranges::min(std::span(*shape).subspan(1)) < 1)
      return outcome_.left(name, "it is not [N, C, H, W] with fixed C, H and W");
    if (is_input && std::ranges::count(graph_.outputs, name) > 0)
      return outcome_.left(name, "it is both an input and an output");
    if (std::min((*shape)[2], (*shape)[3]) <= (*shape)[1]) {
      outcome_.warnings.push_back(
          std::format("'{}' is {}, which may not be NCHW. It was transposed all the same.", name,
                      describe(*shape)));
    }
    outcome_.did({"transposed", is_input ? "input" : "output"}, name);
    outcome_.transposed_ends.insert(name);
    is_input ? convert_input(name) : convert_output(name);
  }

 private:
  Node transpose(const std::string& from, Axes order) {
    const std::string to = names_.fresh(from + "_transpose");
    return {to, "Transpose", "", {from}, {to}, {{"perm", std::move(order)}}};
  }

  void convert_input(const std::string& name) {
    const Node first = transpose(name, {0, 3, 1, 2});
    for (Node& node : graph_.nodes) redirect_reads(node, {{name, first.outputs[0]}});
    graph_.nodes.insert(graph_.nodes.begin(), first);
    graph_.types[name] = channels_last(graph_.types[name]);
  }

  /// The Q and the DQ that a tensor comes from, if it does and they have one scale.
  std::vector<Node> quantizer_of(const std::string& name) const {
    const GraphIndex index(graph_);
    const Node* decoder = index.producer(name);
    const Node* encoder = decoder ? encoder_of(*decoder, index) : nullptr;
    if (!encoder || !scalar_of(encoder->input(1), index) ||
        !are_inverses(*encoder, *decoder, index))
      return {};
    return {*encoder, *decoder};
  }

  void convert_output(const std::string& name) {
    std::vector<Node> quantizer = quantizer_of(name);
    const std::string transposed = graph_.nodes.emplace_back(transpose(name, {0, 2, 3, 1})).name;
    std::string last = transposed;
    for (Node& node : quantizer) {
      node.name =
          names_.fresh(transposed + (quantizes(node) ? "_QuantizeLinear" : "_DequantizeLinear"));
      node.inputs[0] = last;
      last = node.outputs[0] = node.name;
      graph_.nodes.push_back(std::move(node));
    }
    graph_.types[last] = channels_last(graph_.types[name]);
    std::ranges::replace(graph_.outputs, name, last);
  }

  Graph& graph_;
  Outcome& outcome_;
  Names names_;
};

void convert(const ConfigValue& option, const PassContext& context) {
  const Graph& graph = context.model.graph;
  std::vector<std::string> ends = graph.inputs;
  ends.insert(ends.end(), graph.outputs.begin(), graph.outputs.end());
  const std::vector<std::string> named =
      option.is_flag() ? std::vector<std::string>() : option.texts();
  for (const std::string& name : named) {
    if (std::ranges::count(ends, name) == 0) {
      throw option.error("the model has no input or output '" + name + "'",
                         "The nearest is '" + closest_word(name, ends) + "'");
    }
  }
  Converter converter(context);
  NameSet seen;
  for (const std::string& name : named.empty() ? ends : named) {
    if (seen.insert(name).second) converter.convert(name);
  }
  context.listed_constants.clear();
}

}  // namespace

Pass convert_nchw_to_nhwc() {
  return {.name = kLayoutOption,
          .summary = "Makes all inputs and outputs NHWC, or those that are listed.",
          .looks_for = "input or output",
          .main_option = {{kLayoutOption, "true"}},
          .prepare = [](const ConfigValue& options) -> Rewrite {
            return std::bind_front(convert, options.at(kLayoutOption));
          }};
}

}  // namespace quantscope::passes
