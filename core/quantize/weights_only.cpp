#include "core/quantize/weights_only.h"

#include <functional>

#include "core/graph/onnx/infer_types.h"
#include "core/graph/operators.h"
#include "core/quantize/embedding_tables.h"
#include "core/quantize/encode.h"
#include "core/quantize/hazards.h"
#include "core/quantize/placement.h"
#include "core/quantize/range_groups.h"
#include "core/samples/sample_order.h"
#include "core/tensor/layout.h"

namespace quantscope::quantize {
namespace {

/// MatMulNBits takes the place of a MatMul, so each Gemm with weights becomes one, and an Add. The
/// MatMul keeps the node's name, and the last of the two its output's.
void split_gemms(Model& model, const NameSet& float_nodes) {
  const Graph before = model.graph;
  const GraphIndex index(before);
  Graph& graph = model.graph;
  Names names(graph);
  graph.nodes.clear();
  for (const Node& node : before.nodes) {
    const auto layer = node.is("Gemm") ? LinearLayer::of(node, index) : std::nullopt;
    if (!layer || float_nodes.contains(node.outputs[0])) {
      graph.nodes.push_back(node);
      continue;
    }
    std::string weight = node.input(1);
    if (layer->matrix().output_axis() == 0) {
      weight = names.fresh(weight + "_transposed");
      graph.constants.emplace(weight, transpose(layer->weight(before), Shape{1, 0}));
    }
    const bool has_bias = !node.input(2).empty();
    const std::string product =
        has_bias ? names.fresh(node.outputs[0] + "_product") : node.outputs[0];
    graph.nodes.push_back({node.name, "MatMul", "", {node.input(0), weight}, {product}});
    if (has_bias) graph.nodes.push_back({"", "Add", "", {product, node.input(2)}, node.outputs});
  }
  drop_unused(graph);
  infer_static_types(model);
}

class WeightEncoder {
 public:
  WeightEncoder(const Graph& graph, const QuantizeSettings& settings)
      : graph_(graph), settings_(settings) {}

  Encoding of_layer(const LinearLayer& layer, bool is_head) const {
    const size_t axis = layer.matrix().output_axis();
    if (settings_.scheme.block_size > 0 && is_matrix_product(layer.node(graph_).op_type))
      return in_blocks(layer.weight(graph_), 1 - axis, is_head);
    QuantizeSettings own = settings_;
    own.scheme.weights = grid(is_head);
    return encode_weight(layer.weight(graph_), axis, own);
  }

  /// Packed, it has the blocks of a head with the same weights, and so can share their bytes.
  Encoding of_table(const Tensor& table) const {
    // ONNX Runtime's GatherBlockQuantized takes only whole blocks.
    const int64_t block_size = settings_.scheme.block_size;
    if (!settings_.packs_blocks || table.shape()[1] % block_size != 0)
      return encoding_for_table(table);
    Encoding encoding = in_blocks(table, 1, true);
    encoding.packing.value().in_bytes = true;
    return encoding;
  }

 private:
  /// 8-bit codes gain too little from zero points to be worth their size.
  Grid grid(bool is_head) const {
    const Grid& usual = settings_.scheme.weights;
    const bool is_widened =
        is_head && settings_.head == Head::eight_bits && bits_of(usual.type) < 8;
    return is_widened ? Grid{ElementType::int8, true, usual.power_of_two} : usual;
  }

  Encoding in_blocks(const Tensor& weight, size_t axis, bool is_head) const {
    Grid own = grid(is_head);
    const bool packs = settings_.packs_blocks;
    // The packed operators hold symmetric codes as unsigned ones around their middle.
    if (packs) own.type = bits_of(own.type) == 4 ? ElementType::uint4 : ElementType::uint8;
    Encoding encoding = block_encoding_for(weight, axis, settings_.scheme.block_size, own, packs);
    if (packs) encoding.packing.emplace();
    return encoding;
  }

  const Graph& graph_;
  const QuantizeSettings& settings_;
};

}  // namespace

EncodedModel encode_weights_only(Model model, const QuantizeSettings& settings,
                                 const Workers& workers) {
  if (settings.packs_blocks) split_gemms(model, settings.float_nodes);
  Graph& graph = model.graph;
  std::vector<Layer> layers = without(place_quantizers(graph), [&](const Node& node) {
    return settings.float_nodes.contains(node.outputs[0]);
  });
  std::erase_if(layers, [&](const Layer& layer) {
    return !layer.linear || !is_finite(layer.linear->weight(graph));
  });
  separate_constants(graph, layers);

  const GraphIndex index(graph);
  const WeightEncoder encoder(graph, settings);
  const bool has_float_head = settings.head == Head::in_float;
  Encodings encodings;
  std::vector<std::function<void()>> tasks;
  for (const Layer& layer : layers) {
    const bool is_head = is_a_result(layer.tensor, index);
    if (is_head && has_float_head) continue;
    const LinearLayer& linear = layer.linear.value();
    if (const auto [entry, is_new] = encodings.tensors.try_emplace(linear.weight_name(graph));
        is_new)
      tasks.emplace_back(
          [&, entry, is_head] { entry->second = encoder.of_layer(linear, is_head); });
  }
  for (const std::string& name : embedding_tables(graph, settings.float_nodes)) {
    if (has_float_head) break;
    tasks.emplace_back([&encoder, &encoding = encodings.tensors[name],
                        table = *graph.constant(name)] { encoding = encoder.of_table(table); });
  }
  run_together(workers, workers.count(), tasks);
  return {std::move(model), std::move(encodings)};
}

}  // namespace quantscope::quantize
