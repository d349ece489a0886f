#include "core/passes/operands.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/encodings/lifting/quantized_operators.h"
#include "core/graph/constants.h"
#include "core/graph/edit.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {

std::optional<size_t> rank_of(const Graph& graph, const std::string& tensor) {
  const Shape* shape = graph.shape(tensor);
  return shape ? std::optional(shape->size()) : std::nullopt;
}

bool is_fixed(const Shape* shape) { return shape && std::ranges::count(*shape, kDynamic) == 0; }

bool copies_its_input(const Node& node, const Graph& graph) {
  if (!node.is("Cast")) return node.is("Identity");
  const ElementType from = graph.element_type(node.input(0));
  return from != ElementType::undefined &&
         from == element_type_from_onnx(node.get<int64_t>("to", 0));
}

std::optional<double> scalar_of(const std::string& tensor, const GraphIndex& index) {
  const std::optional<Tensor> value = constant_value(index, tensor);
  if (!value || value->size() != 1 || !is_numeric(value->type())) return std::nullopt;
  return to_vector<double>(*value)[0];
}

std::optional<std::vector<int64_t>> integers_of(const Node& node, const char* attribute,
                                                size_t operand, const GraphIndex& index) {
  if (node.input(operand).empty()) return node.get<std::vector<int64_t>>(attribute, {});
  const std::optional<Tensor> value = constant_value(index, node.input(operand));
  if (!value || !is_integer(value->type())) return std::nullopt;
  return to_vector<int64_t>(*value);
}

std::optional<std::vector<int64_t>> sizes_of_parts(const Node& split, const GraphIndex& index) {
  std::optional<std::vector<int64_t>> sizes = integers_of(split, "split", 1, index);
  const Shape* shape = index.graph().shape(split.input(0));
  const auto axis = resolve_axis(split.get<int64_t>("axis", 0), shape ? shape->size() : 0);
  if (sizes && sizes->empty() && axis && (*shape)[*axis] > 0) {
    // Equal parts, of which the last may be smaller.
    const int64_t whole = (*shape)[*axis];
    const int64_t each = (whole - 1) / std::ssize(split.outputs) + 1;
    for (int64_t start = 0; start < whole; start += each)
      sizes->push_back(std::min(each, whole - start));
  }
  return sizes && sizes->size() == split.outputs.size() ? sizes : std::nullopt;
}

std::optional<std::vector<int64_t>> reduced_axes(const Node& reduce, const GraphIndex& index) {
  std::optional<std::vector<int64_t>> axes = integers_of(reduce, "axes", 1, index);
  if (!axes) return std::nullopt;
  const std::optional<size_t> rank = rank_of(index.graph(), reduce.input(0));
  if (axes->empty() && reduce.get<int64_t>("noop_with_empty_axes", 0) == 0) {
    if (!rank) return std::nullopt;
    axes->resize(*rank);
    std::iota(axes->begin(), axes->end(), 0);
  }
  for (int64_t& axis : *axes) {
    if (rank ? !resolve_axis(axis, *rank) : axis >= 0) return std::nullopt;
    if (axis >= 0) axis -= static_cast<int64_t>(*rank);
  }
  std::ranges::sort(*axes);
  return axes;
}

bool keeps_axes(const Node& reduce) { return reduce.get<int64_t>("keepdims", 1) != 0; }

bool Padding::is_spatial() const {
  const size_t rank = pads.size() / 2;
  return rank >= 2 && pads[0] == 0 && pads[1] == 0 && pads[rank] == 0 && pads[rank + 1] == 0;
}

std::optional<Padding> padding_of(const Node& pad, const GraphIndex& index) {
  if (!pad.is("Pad") || !pad.input(3).empty()) return std::nullopt;
  std::optional<std::vector<int64_t>> pads = integers_of(pad, "pads", 1, index);
  if (!pads || pads->empty()) return std::nullopt;
  const bool fills = pad.get<std::string>("mode", "constant") == "constant";
  const std::optional<double> value =
      pad.input(2).empty() ? pad.get("value", 0.0F) : scalar_of(pad.input(2), index);
  return Padding{std::move(*pads), fills && value == 0, !fills};
}

const Node* encoder_of(const Node& decoder, const GraphIndex& index) {
  const Node* encoder = dequantizes(decoder) ? index.producer(decoder.input(0)) : nullptr;
  return encoder && quantizes(*encoder) ? encoder : nullptr;
}

bool are_inverses(const Node& encoder, const Node& decoder, const GraphIndex& index) {
  const auto values = [&](const std::string& name) -> std::optional<std::vector<double>> {
    if (name.empty()) return std::vector<double>{0};
    const std::optional<Tensor> value = constant_value(index, name);
    if (!value || !is_numeric(value->type())) return std::nullopt;
    return to_vector<double>(*value);
  };
  return std::ranges::all_of(std::array{1, 2}, [&](size_t operand) {
    const auto own = values(encoder.input(operand));
    return own && own == values(decoder.input(operand));
  });
}

void read_constants_directly(Graph& graph) {
  NameSet aliases;
  for (const Node& node : graph.nodes) {
    if (node.is("Identity") && (graph.constant(node.input(0)) || aliases.contains(node.input(0))))
      aliases.insert(node.outputs[0]);
  }
  if (!aliases.empty()) drop_identities(graph, aliases);
}

}  // namespace quantscope::passes
