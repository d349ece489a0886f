#include "core/quantize/pair_with_factors.h"

#include <ranges>

#include "core/graph/edit.h"
#include "core/quantize/algorithms/gate_factors.h"
#include "core/quantize/algorithms/smoothing.h"
#include "core/quantize/gates.h"

namespace quantscope::quantize {
namespace {

size_t layer_of_product(const LinearLayer& product, const EditablePair& models) {
  return models.layer_of.at(product.node(models.graph()).outputs[0]);
}

bool has_plain_weights(const LinearLayer& product, const EditablePair& models) {
  const auto layer = models.layer_of.find(product.node(models.graph()).outputs[0]);
  const Encoding* weight = models.encoding(product.weight_name(models.graph()));
  return layer != models.layer_of.end() && models.layers[layer->second].linear && weight &&
         weight->is_uniform() && weight->block_size == 0;
}

/// Whether only the products round the tensor. Otherwise its small features are lost before them.
bool is_rounded_for_products(const std::string& tensor, std::span<const LinearLayer> products,
                             const EditablePair& models, const GraphIndex& index) {
  const Encoding* encoding = models.encoding(tensor);
  if (!encoding || encoding->is_dynamic()) {
    return std::ranges::all_of(products, [&](const LinearLayer& product) {
      return encoding || models.given.encodings.is_dynamic(product.node(index.graph()).outputs[0]);
    });
  }
  return encoding->per_tensor() && !index.is_output(tensor) &&
         !models.coded_ends.contains(tensor) &&
         index.value_readers(tensor).size() == products.size() &&
         std::ranges::count(models.groups, std::vector{tensor}, &RangeGroup::tensors) > 0;
}

Scheme scheme_of(const std::string& tensor, const LinearLayer& product, const QuantPlan& plan,
                 const EditablePair& models) {
  const Encoding& weight = *models.encoding(product.weight_name(models.graph()));
  Scheme scheme{.activations = {ElementType::uint8},
                .weights = weight_grid(models, weight),
                .per_tensor = weight.per_tensor() &&
                              !plan.has(EditKind::per_channel, layer_of_product(product, models))};
  if (const Encoding* codes = models.encoding(tensor); codes && !codes->is_dynamic())
    scheme.activations = {codes->type, models.settings.scheme.activations.symmetric};
  return scheme;
}

}  // namespace

std::vector<std::string> tensors_to_smooth(const EditablePair& models, const QuantPlan& plan) {
  const Graph& graph = models.graph();
  if (coverage_for(graph, Coverage::automatic) != Coverage::products) return {};
  const GraphIndex index(graph);
  std::vector<std::string> tensors = tensors_in_order(graph);
  std::erase_if(tensors, [&](const std::string& name) {
    const std::vector<LinearLayer> products = products_reading(name, index);
    const auto writer = models.layer_of.find(name);
    const auto is_plain = [&](const auto& product) { return has_plain_weights(product, models); };
    const auto is_named = [&](const auto& product) {
      return plan.has(EditKind::smoothing, layer_of_product(product, models));
    };
    return graph.constant(name) || products.empty() || writer == models.layer_of.end() ||
           !std::ranges::all_of(products, is_plain) ||
           !(plan.has(EditKind::smoothing, writer->second) ||
             std::ranges::any_of(products, is_named)) ||
           !is_rounded_for_products(name, products, models, index);
  });
  return tensors;
}

PairWithFactors smooth_pair(const EditablePair& models, const QuantPlan& plan,
                            const SampleSet& samples, const Host& host) {
  const std::vector<std::string> tensors = tensors_to_smooth(models, plan);
  if (tensors.empty()) return {models};
  const GraphIndex index(models.graph());
  ByName<Divisors> divisors;
  for (const auto& [name, seen] :
       calibrate::observe_features(models.exact, tensors, samples, host)) {
    const Scheme scheme = scheme_of(name, products_reading(name, index).front(), plan, models);
    divisors[name] = smoothing_divisors(name, seen, index, scheme);
  }
  Smoothed exact = smooth(models.exact, divisors);
  PairWithFactors result{models};
  EditablePair& own = result.models;
  own.exact = std::move(exact.source.model);
  own.given.model = smooth(models.given.model, divisors).source.model;
  ByName<Encoding>& table = own.given.encodings.tensors;
  // Divided, they are too uneven for one scale. A normalization computes in float anyway.
  for (const std::string& name : exact.norm_constants) {
    table.erase(name);
    own.given.model.graph.constants[name] = own.exact.graph.constants.at(name);
  }
  for (const auto& [tensor, operand] : exact.operands) {
    for (const LinearLayer& product : products_reading(tensor, index))
      result.edits.insert({EditKind::weights, layer_of_product(product, models)});
    auto entry = table.extract(tensor);
    if (!entry) continue;
    entry.key() = operand;
    table.insert(std::move(entry));
    own.layer_of[operand] = models.layer_of.at(tensor);
    result.edits.insert({EditKind::ranges, models.layer_of.at(tensor)});
  }
  find_layers_anew(own);
  return result;
}

std::vector<std::string> gates_to_equalize(const EditablePair& models, const QuantPlan& plan) {
  const GraphIndex index(models.graph());
  const auto has_a_range = [&](const std::string& name) {
    const Encoding* encoding = models.encoding(name);
    return encoding && encoding->per_tensor() && !encoding->is_dynamic() &&
           models.layer_of.contains(name);
  };
  const auto is_named = [&](const std::string& name) {
    return plan.has(EditKind::gate_factors, models.layer_of.at(name));
  };
  std::vector<std::string> tensors =
      gated_tensors(models.graph(), place_quantizers(models.graph()));
  std::erase_if(tensors, [&](const std::string& input) {
    const std::string& output = gated_activation_of(input, index).back()->outputs[0];
    return !has_a_range(input) || !models.layer_of.contains(output) ||
           !(is_named(input) || is_named(output));
  });
  return tensors;
}

PairWithFactors add_gate_factors(const EditablePair& models,
                                 const std::vector<std::string>& tensors) {
  PairWithFactors result{models};
  if (tensors.empty()) return result;
  EditablePair& own = result.models;
  WithGateFactors exact = add_gate_factors(models.exact, tensors);
  own.exact = std::move(exact.model);
  own.given.model = add_gate_factors(models.given.model, tensors).model;
  ByName<Encoding>& table = own.given.encodings.tensors;
  const GraphIndex index(own.graph());
  for (const std::string& name : exact.in_float) {
    table.erase(name);
    for (const std::string& operand : index.producer(name)->inputs) {
      const Tensor* constant = own.graph().constant(operand);
      if (!constant || !index.sole_reader(operand)) continue;
      table.erase(operand);
      own.given.model.graph.constants[operand] = *constant;
    }
  }
  for (const auto& [scaled, input] : exact.copies)
    table[scaled] = table[index.producer(scaled)->input(1)] = table.at(input);
  find_layers_anew(own);

  const GraphIndex before(models.graph());
  for (const std::string& input : tensors) {
    for (const std::string& name : {input, gated_activation_of(input, before).back()->outputs[0]})
      result.edits.insert({EditKind::equalization, own.layer_of.at(name)});
  }
  for (const std::string& scaled : exact.copies | std::views::keys) {
    result.edits.insert({EditKind::ranges, own.layer_of.at(scaled)});
    result.edits.insert({EditKind::weights, own.layer_of.at(scaled)});
  }
  return result;
}

}  // namespace quantscope::quantize
