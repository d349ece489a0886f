#include "core/quantize/editable_pair.h"

#include <cmath>
#include <ranges>
#include <utility>

#include "core/encodings/lifting/decode_model.h"
#include "core/encodings/writing/write.h"
#include "core/graph/layers.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/onnx/opset.h"
#include "core/graph/operators.h"
#include "core/quantize/foreign_weights.h"
#include "core/quantize/infer_scheme.h"
#include "core/quantize/reference_mapping.h"
#include "core/targets/chip_layers.h"
#include "core/targets/clamps.h"
#include "core/targets/import.h"
#include "core/targets/scales.h"

namespace quantscope::quantize {
namespace {

/// NaN equals no scale that a plan could give it.
Encoding without_scale(const Grid& grid) {
  Encoding encoding = encoding_for(Range{0, 1}, {grid.type, grid.symmetric});
  encoding.scales = {NAN};
  return encoding;
}

EditablePair with_given(EncodedModel quantized) {
  EditablePair models{std::move(quantized)};
  auto& [model, encodings] = models.given;
  models.coded_ends = std::exchange(encodings.coded_ends, {});
  if (const int64_t least = oldest_opset_for(ElementType::int8);
      !encodings.tensors.empty() && opset_of(model) < least) {
    convert_opset(model, least);
  }
  infer_static_types(model);
  targets::give_products_own_constants(models.given);
  return models;
}

bool stands_in_for(const Encoding* encoding, Range bounds) {
  if (!encoding || !encoding->per_tensor()) return false;
  const Range reach = reach_of(*encoding);
  const double slack = encoding->scales[0] / 2;
  return reach.min >= bounds.min - slack && reach.max <= bounds.max + slack;
}

/// Gives both graphs a node for each of the reference's clamps. Returns the tensors for which the
/// given model's has to stay what it was, or idle.
NameSet add_clamps(const ByName<Range>& bounds, EditablePair& models) {
  auto& [model, encodings] = models.given;
  const Graph before = model.graph;
  const GraphIndex index(before);
  targets::clamp_tensors(model, bounds);
  infer_static_types(model);
  models.exact = model;

  NameSet dropped;
  for (Node& node : model.graph.nodes) {
    const std::string tensor = node.outputs[0];
    if (!bounds.contains(tensor)) continue;
    const Node& writer = *index.producer(tensor);
    if (!clamps(writer.op_type) && encodings.nodes.contains(tensor)) {
      encodings.nodes[node.input(0)] = encodings.nodes.at(tensor);
      if (encodings.is_dynamic(tensor)) encodings.nodes.erase(tensor);
    }
    if (stands_in_for(models.encoding(tensor), bounds.at(tensor))) continue;
    dropped.insert(tensor);
    node = clamps(writer.op_type) ? writer : Node{"", "Identity", "", {node.input(0)}, {tensor}};
  }
  return dropped;
}

/// A node that has no row goes with the one that it feeds, and a mere conversion with the
/// one that it follows.
ByName<size_t> rows_of_all_tensors(const Graph& graph, ByName<size_t> rows) {
  const GraphIndex index(graph);
  const auto inherit = [&](const Node& node, const std::string& from) {
    const auto known = rows.find(from);
    if (known == rows.end()) return;
    for (const std::string& output : node.outputs) {
      if (!output.empty()) rows.emplace(output, known->second);
    }
  };
  for (const Node& node : graph.nodes) {
    if (node.is("Identity") || node.is("Cast")) inherit(node, node.input(0));
  }
  for (const Node& node : graph.nodes | std::views::reverse) {
    for (const Node* reader : index.readers(node.outputs[0])) inherit(node, reader->outputs[0]);
  }
  for (const Node& node : graph.nodes) {
    for (const std::string& input : node.inputs) inherit(node, input);
  }
  return rows;
}

/// Gives the layers, which have only their descriptions, their parts of the graph.
void fill_layers(ByName<size_t> row_of, EditablePair& models) {
  const Graph& graph = models.graph();
  models.layer_of = rows_of_all_tensors(graph, std::move(row_of));
  const auto layer_of = [&](const std::string& tensor) {
    const auto found = models.layer_of.find(tensor);
    return found == models.layer_of.end() ? nullptr : &models.layers[found->second];
  };
  for (const std::string& input : graph.inputs) {
    if (PairedLayer* layer = layer_of(input)) layer->tensors.push_back(input);
  }
  for (size_t at = 0; at < graph.nodes.size(); ++at) {
    const Node& node = graph.nodes[at];
    for (const std::string& output : node.outputs) {
      if (PairedLayer* layer = layer_of(output)) layer->tensors.push_back(output);
    }
    PairedLayer* layer = layer_of(node.outputs[0]);
    if (!layer) continue;
    layer->nodes.push_back(at);
    if (models.dropped_activations.contains(node.outputs[0])) layer->dropped_activation = at;
    std::ranges::copy_if(node.inputs, std::back_inserter(layer->constants), [&](const auto& name) {
      return graph.constant(name) && graph.constant(name)->type() == ElementType::float32;
    });
  }
  for (const Layer& fused : targets::find_chip_layers(models.given)) {
    PairedLayer* layer = layer_of(fused.head().outputs[0]);
    if (layer && fused.linear && models.encoding(fused.operands()[1])) layer->linear = fused.linear;
  }
  models.groups = find_range_groups({models.exact, models.given.encodings}, {});
  std::erase_if(models.groups,
                [&](const RangeGroup& group) { return !layer_of(group.tensors[0]); });
}

void find_paired_layers(const ReferenceMapping& mapping, EditablePair& models) {
  for (const LayerResult& row : mapping.rows) {
    models.layers.push_back(
        {row.tensor, row.node, row.op_type, row.inputs, row.block, row.role.value_or("")});
  }
  fill_layers(mapping.row_of, models);
  infer_scheme(models);
}

}  // namespace

const Encoding* EditablePair::encoding(std::string_view tensor) const {
  const auto found = given.encodings.tensors.find(tensor);
  return found == given.encodings.tensors.end() ? nullptr : &found->second;
}

bool EditablePair::is_quantized(const PairedLayer& layer) const {
  const auto is_narrow = [&](const std::string& name) {
    return encoding(name) || given.encodings.nodes.contains(name);
  };
  return std::ranges::any_of(layer.tensors, is_narrow) ||
         std::ranges::any_of(layer.constants, is_narrow);
}

bool EditablePair::is_opaque(const PairedLayer& layer) const {
  return std::ranges::any_of(layer.tensors, [&](const std::string& name) {
    return given.encodings.opaque.contains(name);
  });
}

EditablePair make_editable(const align::ModelPair& pair, const Model& reference,
                           const Model& quantized, const Sample& sample, const Host& host) {
  host.progress.report("Decoding the quantized model", 0, 0);
  EditablePair models = with_given(decode_model(quantized));
  if (const Encodings& encodings = models.given.encodings;
      encodings.tensors.empty() && encodings.nodes.empty() && !encodings.opaque.empty())
    refuse_opaque(models.given);
  ReferenceMapping mapping = map_to_reference(pair, reference, models.given, sample, host);
  models.dropped_activations = add_clamps(mapping.clamps, models);
  for (auto& [name, values] : mapping.constants) {
    if (models.graph().constant(name)) models.exact.graph.constants[name] = std::move(values);
  }
  find_paired_layers(mapping, models);
  keep_own_weights_if_foreign(models);
  models.outputs = std::move(mapping.outputs);
  models.task_evidence = std::move(mapping.task_evidence);
  return models;
}

EditablePair pair_with_itself(EncodedModel quantized) {
  EditablePair models = with_given(std::move(quantized));
  models.exact = models.given.model;
  ReferenceMapping own;
  const std::vector<Layer> layers = find_layers(models.graph());
  for (const Layer& layer : layers) {
    own.row_of.emplace(layer.tensor, own.rows.size());
    LayerResult& row = own.rows.emplace_back(
        LayerResult{.tensor = layer.tensor,
                    .node = layer.is_input() ? layer.tensor : layer.nodes[0]->label(),
                    .op_type = std::string(layer.op_type())});
    for (const size_t input : layer.inputs) row.inputs.push_back(layers[input].tensor);
  }
  find_paired_layers(own, models);
  return models;
}

EditablePair pair_to_quantize(Model model, const QuantLayout& layout) {
  EditablePair models{.given = {model},
                      .exact = std::move(model),
                      .groups = layout.groups,
                      .settings = layout.settings,
                      .layout = &layout};
  const Graph& graph = models.graph();
  const Scheme& scheme = layout.settings.scheme;
  ByName<Encoding>& table = models.given.encodings.tensors;
  for (const std::string& name : activations_of(layout.layers, graph))
    table[name] = without_scale(scheme.activations);
  for (const Layer& placed : layout.layers) {
    const Node& head = placed.head();
    PairedLayer layer{.name = placed.tensor,
                      .node = head.label(),
                      .op_type = head.op_type,
                      .linear = placed.linear};
    for (const Node* node : placed.nodes) {
      layer.nodes.push_back(graph.position(*node));
      std::ranges::copy(node->outputs, std::back_inserter(layer.tensors));
    }
    // With a result in float, it is the quantizers of its operands that the layer answers for.
    for (const std::string& name : placed.operands()) {
      if (!placed.is_quantized && !graph.constant(name) && !models.layer_of.contains(name))
        layer.tensors.insert(layer.tensors.begin(), name);
    }
    for (const std::string& name : layer.tensors) models.layer_of[name] = models.layers.size();
    for (size_t operand = 0; operand < placed.operands().size(); ++operand) {
      if (!graph.constant(head.input(operand))) continue;
      const bool is_weight = role_of(placed) == Role::product && operand == 1;
      table[layer.constants.emplace_back(head.input(operand))] =
          without_scale(is_weight ? scheme.weights : scheme.activations);
    }
    if (placed.linear && scheme.block_size > 0 && is_matrix_product(head.op_type)) {
      Encoding& weight = table.at(head.input(1));
      weight.axis = 1 - static_cast<int64_t>(placed.linear->matrix().output_axis());
      weight.block_size = scheme.block_size;
    }
    if (placed.linear && !placed.linear->bias_name(graph).empty()) {
      table[layer.constants.emplace_back(placed.linear->bias_name(graph))] =
          without_scale({ElementType::int32, true});
    }
    models.layers.push_back(std::move(layer));
  }
  return models;
}

void find_layers_anew(EditablePair& models) {
  for (PairedLayer& layer : models.layers) {
    layer.nodes.clear();
    layer.tensors.clear();
    layer.constants.clear();
  }
  fill_layers(models.layer_of, models);
}

Grid weight_grid(const EditablePair& models, const Encoding& weight) {
  return {.type = weight.type,
          .symmetric = is_centred(weight),
          .power_of_two = models.settings.scheme.weights.power_of_two,
          .spare = weight.spare};
}

}  // namespace quantscope::quantize
