#include "core/search/cost.h"

#include <array>

#include "core/graph/onnx/infer_types.h"
#include "core/graph/operators.h"
#include "core/search/timed_model.h"
#include "core/targets/chip_layers.h"

namespace quantscope::search {
namespace {

double elements_of(const Graph& graph, const std::string& tensor) {
  const Shape* shape = graph.shape(tensor);
  return shape ? static_cast<double>(byte_count(ElementType::uint8, *shape).value_or(0)) : 0;
}

double multiply_adds_of(const Node& node, const Graph& graph) {
  const Shape* second = graph.shape(node.input(1));
  if (!second || second->empty() || second->front() <= 0) return 0;
  if (node.op_type.starts_with("Conv")) {
    const double per_element =
        elements_of(graph, node.input(1)) / static_cast<double>(second->front());
    return per_element * elements_of(graph, node.is("Conv") ? node.outputs[0] : node.input(0));
  }
  const bool is_transposed = second->size() == 1 || node.get<int64_t>("transB", 0) != 0;
  const int64_t length = (*second)[second->size() - (is_transposed ? 1 : 2)];
  return elements_of(graph, node.outputs[0]) * static_cast<double>(std::max<int64_t>(length, 0));
}

/// With their zero points, which blocks mostly leave out. A single scale does not count.
size_t bytes_of_scales(const Encoding& encoding) {
  if (encoding.per_tensor()) return 0;
  const size_t bits = 32 + (encoding.block_size > 1 ? 0 : bits_of(encoding.type));
  return encoding.scales.size() * bits / 8;
}

}  // namespace

ByName<double> multiply_adds(Model model, const TensorMap& inputs) {
  infer_types(model, inputs);
  ByName<double> counts;
  for (const Node& node : model.graph.nodes) {
    if (!multiplies_matrices(node.op_type)) continue;
    // Where inference finds no shape, each weight counts once.
    const double count = multiply_adds_of(node, model.graph);
    counts[node.outputs[0]] = count > 0 ? count : elements_of(model.graph, node.input(1));
  }
  return counts;
}

std::string coded_source(std::string operand, const GraphIndex& index, const Encodings& encodings) {
  while (!encodings.tensors.contains(operand)) {
    const Node* node = index.producer(operand);
    if (!node || !moves_elements(node->op_type) || node->is("Concat")) break;
    operand = node->input(0);
  }
  return operand;
}

uint64_t weight_bytes(const Graph& whole) {
  uint64_t bytes = 0;
  for_each_graph(whole, [&](const Graph& graph) {
    for (const auto& [name, constant] : graph.constants) bytes += constant.bytes().size();
  });
  return bytes;
}

Cost cost_of(const EncodedModel& model, const TensorMap& inputs) {
  const Graph& graph = model.model.graph;
  const Encodings& encodings = model.encodings;
  const GraphIndex index(graph);
  const auto bits = [&](const std::string& tensor) {
    const auto entry = encodings.tensors.find(coded_source(tensor, index, encodings));
    if (entry != encodings.tensors.end()) return bits_of(entry->second.type);
    return encodings.is_float16(tensor) ? 16 : 32;
  };

  Cost cost;
  double all = 0;
  for (const auto& [output, count] : multiply_adds(model.model, inputs)) {
    const Node& node = *index.producer(output);
    all += count;
    const bool is_wide = std::max(bits(node.input(0)), bits(node.input(1))) > 8;
    const auto weight = encodings.tensors.find(node.input(1));
    const bool rounds_input =
        encodings.is_dynamic(output) ||
        (weight != encodings.tensors.end() && weight->second.rounds_input_to_int8());
    if (is_wide && !rounds_input) cost.wide_share += count;
  }
  if (all > 0) cost.wide_share /= all;

  for (const auto& [name, constant] : graph.constants) {
    const auto is_half = [&](const Node* reader) {
      return encodings.is_float16(reader->outputs[0]);
    };
    const bool is_halved = constant.type() == ElementType::float32 &&
                           std::ranges::all_of(index.readers(name), is_half);
    cost.bytes += encodings.tensors.contains(name)
                      ? constant.size() * static_cast<size_t>(bits(name)) / 8
                      : constant.bytes().size() / (is_halved ? 2 : 1);
    if (const auto entry = encodings.tensors.find(name); entry != encodings.tensors.end())
      cost.bytes += bytes_of_scales(entry->second);
  }

  NameSet boundaries;
  for (const Layer& layer : targets::find_chip_layers(model)) {
    for (const std::string& operand : layer.operands()) {
      const bool is_number = !is_integer(graph.element_type(operand)) && !graph.constant(operand);
      if (is_number && !operand.empty() && bits(operand) != bits(layer.tensor))
        boundaries.insert(operand);
    }
  }
  cost.boundaries = boundaries.size();
  return cost;
}

std::optional<double> latency_ms(const Model& model, const TensorMap& inputs,
                                 const Runtime& runtime) {
  try {
    TimedModel timed(model, inputs, runtime);
    TimedModel::time(std::array{&timed});
    return timed.fastest_ms();
  } catch (const RuntimeError&) {
    return std::nullopt;
  }
}

}  // namespace quantscope::search
