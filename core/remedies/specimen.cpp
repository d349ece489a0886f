#include "core/remedies/specimen.h"

#include <cmath>
#include <ranges>
#include <utility>

#include "core/encodings/lift_whole.h"
#include "core/encodings/write.h"
#include "core/graph/infer_types.h"
#include "core/graph/layers.h"
#include "core/graph/operators.h"
#include "core/graph/opset.h"
#include "core/remedies/origins.h"
#include "core/targets/chip_layers.h"
#include "core/targets/clamps.h"
#include "core/targets/import.h"
#include "core/targets/scales.h"

namespace quantscope {
namespace {

Specimen lifted(const Model& quantized) {
  Specimen specimen{lift_whole(quantized)};
  auto& [model, encodings] = specimen.given;
  specimen.coded_ends = std::exchange(encodings.coded_ends, {});
  if (const int64_t least = oldest_opset_for(ElementType::int8);
      !encodings.tensors.empty() && opset_of(model) < least) {
    convert_opset(model, least);
  }
  infer_static_types(model);
  give_products_own_constants(specimen.given);
  return specimen;
}

bool stands_in_for(const Encoding* encoding, Range bounds) {
  if (!encoding || !encoding->per_tensor()) return false;
  const Range reach = reach_of(*encoding);
  const double slack = encoding->scales[0] / 2;
  return reach.min >= bounds.min - slack && reach.max <= bounds.max + slack;
}

/// Gives both graphs a node for each of the reference's clamps. Returns the tensors for which the
/// given model's has to stay what it was, or idle.
NameSet add_clamps(const ByName<Range>& bounds, Specimen& specimen) {
  auto& [model, encodings] = specimen.given;
  const Graph before = model.graph;
  const GraphIndex index(before);
  clamp_tensors(model, bounds);
  infer_static_types(model);
  specimen.exact = model;

  NameSet dropped;
  for (Node& node : model.graph.nodes) {
    const std::string tensor = node.outputs[0];
    if (!bounds.contains(tensor)) continue;
    const Node& writer = *index.producer(tensor);
    if (!clamps(writer.op_type)) {
      if (encodings.half.contains(tensor)) encodings.half.insert(node.input(0));
      if (encodings.dynamic.erase(tensor) > 0) encodings.dynamic.insert(node.input(0));
    }
    if (stands_in_for(specimen.encoding(tensor), bounds.at(tensor))) continue;
    dropped.insert(tensor);
    node = clamps(writer.op_type) ? writer : Node{"", "Identity", "", {node.input(0)}, {tensor}};
  }
  return dropped;
}

/// A node that has no row goes with the one that it leads to, and a mere conversion with the one
/// that it follows.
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

void find_sites(const Origins& origins, const NameSet& dropped, Specimen& specimen) {
  const Graph& graph = specimen.graph();
  for (const LayerResult& row : origins.rows) {
    specimen.sites.push_back({row.tensor, row.node, row.op_type, row.inputs});
  }
  specimen.site_of = rows_of_all_tensors(graph, origins.row_of);
  const auto site_of = [&](const std::string& tensor) {
    const auto found = specimen.site_of.find(tensor);
    return found == specimen.site_of.end() ? nullptr : &specimen.sites[found->second];
  };
  for (const std::string& input : graph.inputs) {
    if (Site* site = site_of(input)) site->tensors.push_back(input);
  }
  for (size_t at = 0; at < graph.nodes.size(); ++at) {
    const Node& node = graph.nodes[at];
    for (const std::string& output : node.outputs) {
      if (Site* site = site_of(output)) site->tensors.push_back(output);
    }
    Site* site = site_of(node.outputs[0]);
    if (!site) continue;
    site->nodes.push_back(at);
    if (dropped.contains(node.outputs[0])) site->dropped_activation = at;
    std::ranges::copy_if(node.inputs, std::back_inserter(site->constants), [&](const auto& name) {
      return graph.constant(name) && graph.constant(name)->type() == ElementType::float32;
    });
  }
  for (const ChipLayer& layer : find_chip_layers(specimen.given)) {
    Site* site = site_of(layer.head->outputs[0]);
    if (site && layer.linear && specimen.encoding(layer.operands[1])) site->linear = layer.linear;
  }
  specimen.groups = find_range_groups({specimen.exact, specimen.given.encodings}, {});
  std::erase_if(specimen.groups,
                [&](const RangeGroup& group) { return !site_of(group.tensors[0]); });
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

const Encoding* Specimen::encoding(std::string_view tensor) const {
  const auto found = given.encodings.tensors.find(tensor);
  return found == given.encodings.tensors.end() ? nullptr : &found->second;
}

bool Specimen::is_quantized(const Site& site) const {
  const auto is_narrow = [&](const std::string& name) {
    return encoding(name) || given.encodings.half.contains(name);
  };
  return std::ranges::any_of(site.tensors, is_narrow) ||
         std::ranges::any_of(site.constants, is_narrow);
}

Specimen make_specimen(const Model& reference, const Model& quantized, const Sample& sample,
                       const Host& host) {
  host.progress.report("Lifting the quantized model", 0, 0);
  Specimen specimen = lifted(quantized);
  Origins origins = find_origins(reference, specimen.given, sample, host);
  const NameSet dropped = add_clamps(origins.clamps, specimen);
  for (auto& [name, values] : origins.constants) {
    if (specimen.graph().constant(name)) specimen.exact.graph.constants[name] = std::move(values);
  }
  find_sites(origins, dropped, specimen);
  specimen.outputs = std::move(origins.outputs);
  specimen.task_clues = std::move(origins.task_clues);
  return specimen;
}

Specimen make_specimen(const Model& quantized) {
  Specimen specimen = lifted(quantized);
  specimen.exact = specimen.given.model;
  Origins own;
  const std::vector<Layer> layers = find_layers(specimen.graph());
  for (const Layer& layer : layers) {
    own.row_of.emplace(layer.tensor, own.rows.size());
    LayerResult& row = own.rows.emplace_back(
        LayerResult{.tensor = layer.tensor,
                    .node = layer.is_input() ? layer.tensor : layer.nodes[0]->label(),
                    .op_type = std::string(layer.op_type())});
    for (const size_t input : layer.inputs) row.inputs.push_back(layers[input].tensor);
  }
  find_sites(own, {}, specimen);
  return specimen;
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

Grid weight_grid(const Specimen& specimen, const Encoding& weight) {
  return {.type = weight.type,
          .symmetric = is_centred(weight),
          .power_of_two = is_the_rule(specimen.given, true, has_powers_of_two)};
}

}  // namespace quantscope
