#include "core/quantize/model_pair.h"

#include <cmath>
#include <ranges>
#include <utility>

#include "core/encodings/lift_whole.h"
#include "core/encodings/write.h"
#include "core/graph/infer_types.h"
#include "core/graph/layers.h"
#include "core/graph/operators.h"
#include "core/graph/opset.h"
#include "core/quantize/reference_mapping.h"
#include "core/targets/chip_layers.h"
#include "core/targets/clamps.h"
#include "core/targets/import.h"
#include "core/targets/scales.h"

namespace quantscope::quantize {
namespace {

ModelPair lifted(const Model& quantized) {
  ModelPair models{lift_whole(quantized)};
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
NameSet add_clamps(const ByName<Range>& bounds, ModelPair& models) {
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
    if (!clamps(writer.op_type)) {
      if (encodings.half.contains(tensor)) encodings.half.insert(node.input(0));
      if (encodings.dynamic.erase(tensor) > 0) encodings.dynamic.insert(node.input(0));
    }
    if (stands_in_for(models.encoding(tensor), bounds.at(tensor))) continue;
    dropped.insert(tensor);
    node = clamps(writer.op_type) ? writer : Node{"", "Identity", "", {node.input(0)}, {tensor}};
  }
  return dropped;
}

/// A node that has no row goes with the one that it candidates to, and a mere conversion with the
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

void find_paired_layers(const ReferenceMapping& mapping, const NameSet& dropped,
                        ModelPair& models) {
  const Graph& graph = models.graph();
  for (const LayerResult& row : mapping.rows) {
    models.layers.push_back({row.tensor, row.node, row.op_type, row.inputs});
  }
  models.layer_of = rows_of_all_tensors(graph, mapping.row_of);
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
    if (dropped.contains(node.outputs[0])) layer->dropped_activation = at;
    std::ranges::copy_if(node.inputs, std::back_inserter(layer->constants), [&](const auto& name) {
      return graph.constant(name) && graph.constant(name)->type() == ElementType::float32;
    });
  }
  for (const targets::ChipLayer& fused : targets::find_chip_layers(models.given)) {
    PairedLayer* layer = layer_of(fused.head->outputs[0]);
    if (layer && fused.linear && models.encoding(fused.operands[1])) layer->linear = fused.linear;
  }
  models.groups = find_range_groups({models.exact, models.given.encodings}, {});
  std::erase_if(models.groups,
                [&](const RangeGroup& group) { return !layer_of(group.tensors[0]); });
}

bool is_centred(const Encoding& encoding) {
  const double middle = (lowest_of(encoding.type) + highest_of(encoding.type) + 1) / 2;
  return std::ranges::all_of(encoding.zero_points, [&](float zero) { return zero == middle; });
}

bool has_powers_of_two(const Encoding& encoding) {
  return std::ranges::all_of(encoding.scales, [](float scale) {
    int exponent = 0;
    return std::frexp(scale, &exponent) == 0.5F;
  });
}

/// Whether it holds for nearly all encodings of activations, or else of constants: a broken one
/// must not hide the model's scheme, nor one that fits by chance make it up.
template <typename Test>
bool is_the_rule(const EncodedModel& model, bool of_constants, Test holds) {
  size_t all = 0;
  size_t fitting = 0;
  for (const auto& [name, encoding] : model.encodings.tensors) {
    const bool is_constant = model.model.graph.constant(name) != nullptr;
    if (is_constant != of_constants || encoding.type == ElementType::int32) continue;
    ++all;
    fitting += holds(encoding) ? 1 : 0;
  }
  return all > 0 && 10 * fitting >= 9 * all;
}

}  // namespace

const Encoding* ModelPair::encoding(std::string_view tensor) const {
  const auto found = given.encodings.tensors.find(tensor);
  return found == given.encodings.tensors.end() ? nullptr : &found->second;
}

bool ModelPair::is_quantized(const PairedLayer& layer) const {
  const auto is_narrow = [&](const std::string& name) {
    return encoding(name) || given.encodings.half.contains(name);
  };
  return std::ranges::any_of(layer.tensors, is_narrow) ||
         std::ranges::any_of(layer.constants, is_narrow);
}

ModelPair pair_models(const Model& reference, const Model& quantized, const Sample& sample,
                      const Host& host) {
  host.progress.report("Lifting the quantized model", 0, 0);
  ModelPair models = lifted(quantized);
  ReferenceMapping mapping = map_to_reference(reference, models.given, sample, host);
  const NameSet dropped = add_clamps(mapping.clamps, models);
  for (auto& [name, values] : mapping.constants) {
    if (models.graph().constant(name)) models.exact.graph.constants[name] = std::move(values);
  }
  find_paired_layers(mapping, dropped, models);
  models.outputs = std::move(mapping.outputs);
  models.task_evidence = std::move(mapping.task_evidence);
  return models;
}

ModelPair pair_models(const Model& quantized) {
  ModelPair models = lifted(quantized);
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
  find_paired_layers(own, {}, models);
  return models;
}

Grid activation_grid(const EncodedModel& model, ElementType codes) {
  const auto starts_at_zero = [](const Encoding& encoding) {
    return encoding.zero_points[0] == 0 || is_centred(encoding);
  };
  const bool symmetric = is_the_rule(model, false, starts_at_zero) &&
                         !is_the_rule(model, false, std::not_fn(is_centred));
  return {.type = codes,
          .symmetric = symmetric,
          .power_of_two = is_the_rule(model, false, has_powers_of_two),
          .drops_sign = symmetric && !is_the_rule(model, false, is_centred)};
}

Grid weight_grid(const ModelPair& models, const Encoding& weight) {
  return {.type = weight.type,
          .symmetric = is_centred(weight),
          .power_of_two = is_the_rule(models.given, true, has_powers_of_two)};
}

}  // namespace quantscope::quantize
