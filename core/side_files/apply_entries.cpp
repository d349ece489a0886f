#include <algorithm>

#include "core/graph/edit.h"
#include "core/graph/layers.h"
#include "core/side_files/formats.h"
#include "core/targets/chip_layers.h"
#include "core/targets/scales.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::side_files {
namespace {

/// The float32 tensors, under each name that a file may have for them.
ByName<std::string> tensors_by_alias(const Graph& graph) {
  ByName<std::string> tensors;
  for (const std::string& name : tensors_in_order(graph)) {
    const ElementType type = graph.element_type(name);
    if (type != ElementType::float32 && type != ElementType::undefined) continue;
    tensors[name] = name;
    if (name.ends_with(kCodesSuffix))
      tensors.emplace(name.substr(0, name.size() - kCodesSuffix.size()), name);
  }
  for (const Layer& layer : find_layers(graph)) {
    for (const Node* node : layer.nodes) {
      if (tensors.contains(layer.tensor) && !node->name.empty())
        tensors.emplace(node->name, layer.tensor);
    }
  }
  return tensors;
}

/// A file has one scale for all elements of a kernel, and unless it names the axis, lists the
/// blocks by output channel. ONNX has a scale for each element, in the weight's own order.
void spread_blocks(const Shape& shape, bool is_by_channel, Encoding& encoding) {
  const std::optional<size_t> axis = resolve_axis(encoding.axis, shape.size());
  if (shape.size() < 2 || !axis || *axis > 1) return;
  const Shape counts = encoding.scale_shape(shape);
  if (std::ssize(encoding.scales) != counts[0] * counts[1]) return;
  for (std::vector<float>* numbers : {&encoding.scales, &encoding.zero_points}) {
    if (is_by_channel && *axis == 0)
      *numbers =
          to_vector<float>(transpose(Tensor::of({counts[1], counts[0]}, *numbers), Shape{1, 0}));
    for (const float number : std::exchange(*numbers, {}))
      numbers->insert(numbers->end(), element_count(std::span(counts).subspan(2)), number);
  }
}

/// Signed if it is symmetric, and along the output channels if the file does not say. Nothing if it
/// does not fit the constant.
std::optional<Encoding> for_constant(const SideEntry& entry, const std::string& name,
                                     const GraphIndex& index) {
  Encoding encoding = entry.encoding.value();
  const Shape& shape = index.graph().constants.at(name).shape();
  if (!entry.has_axis && !encoding.per_tensor()) {
    const std::span<const Node* const> readers = index.readers(name);
    const auto matrix = readers.empty() ? std::nullopt : WeightMatrix::of(*readers.front(), shape);
    encoding.axis = matrix ? static_cast<int64_t>(matrix->output_axis()) : 0;
    if (encoding.block_size > 0) encoding.axis = 1 - encoding.axis;
  }
  if (encoding.block_size > 0) spread_blocks(shape, !entry.has_axis, encoding);
  const int bits = bits_of(encoding.type);
  const Encoding with_sign =
      targets::retyped(encoding, bits == 4 ? ElementType::int4 : integer_type(true, bits));
  if (std::ranges::all_of(with_sign.zero_points, [](float each) { return each == 0; }))
    encoding = with_sign;
  return encoding.fits(shape) ? std::optional(encoding) : std::nullopt;
}

void encode_other_constants(EncodedModel& model, const NameSet& in_float,
                            const targets::Target& target) {
  const Graph& graph = model.model.graph;
  ByName<Encoding>& table = model.encodings.tensors;
  for (const Layer& layer : targets::find_chip_layers(model)) {
    if (!layer.linear || !table.contains(layer.tensor) || in_float.contains(layer.operands()[1]))
      continue;
    const targets::CodeRules& rules = target.weights_of(layer.head());
    const Grid grid = rules.grid_for(ElementType::int8);
    const bool by_channel = rules.granularity != targets::Granularity::tensor;
    table.emplace(
        layer.operands()[1],
        encoding_for(
            layer.linear->weight(graph),
            by_channel ? std::optional(layer.linear->matrix().output_axis()) : std::nullopt,
            {grid.type, is_signed_integer(grid.type), grid.power_of_two}, false));
  }
}

/// Vitis AI puts the model's class in front of a name.
auto find_tensor(const std::string& name, const ByName<std::string>& tensors) {
  const size_t colons = name.find("::");
  const bool has_class = !tensors.contains(name) && colons != std::string::npos;
  return tensors.find(has_class ? name.substr(colons + 2) : name);
}

}  // namespace

std::vector<std::string> apply_entries(const SideEntries& entries, const targets::Target& target,
                                       EncodedModel& model) {
  Graph& graph = model.model.graph;
  const ByName<std::string> tensors = tensors_by_alias(graph);
  const GraphIndex index(graph);
  std::vector<std::string> unknown;
  NameSet in_float;
  ByName<const std::vector<float>*> biases;
  for (const SideEntry& entry : entries) {
    const auto found = find_tensor(entry.name, tensors);
    std::optional<Encoding> encoding = found == tensors.end() ? std::nullopt : entry.encoding;
    if (encoding && graph.constant(found->second)) {
      encoding = for_constant(entry, found->second, index);
    } else if (encoding && (!encoding->per_tensor() || bits_of(encoding->type) > 16)) {
      encoding.reset();
    }
    if (encoding) model.encodings.tensors[found->second] = std::move(*encoding);
    if (encoding && !entry.bias.empty()) biases[found->second] = &entry.bias;
    if (!entry.encoding && found != tensors.end()) in_float.insert(found->second);
    if (entry.encoding && !encoding) unknown.push_back(entry.name);
  }

  Names names(graph);
  for (const Layer& layer : targets::find_chip_layers(model)) {
    const auto bias = biases.find(layer.tensor);
    if (bias == biases.end() || !layer.linear) continue;
    if (layer.linear->takes_bias() && bias->second->size() == layer.linear->matrix().outputs()) {
      layer.linear->set_bias(graph, *bias->second, names);
    } else {
      unknown.push_back("the bias of " + layer.tensor);
    }
  }
  encode_other_constants(model, in_float, target);
  round_constants(model);
  return unknown;
}

}  // namespace quantscope::side_files
