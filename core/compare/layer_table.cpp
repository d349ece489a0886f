#include "core/compare/layer_table.h"

#include <format>

#include "core/align/rows.h"
#include "core/base/strings.h"
#include "core/compare/weight_errors.h"
#include "core/graph/operators.h"
#include "core/samples/sample_order.h"

namespace quantscope::compare {
namespace {

/// `first` is the first layer whose shapes differ. Its size comes from the nearest layer before it
/// that makes whole numbers.
std::string where_lengths_part(const std::vector<LayerResult>& layers, size_t first) {
  const LayerResult& sized = layers[first];
  NameSet sources(sized.inputs.begin(), sized.inputs.end());
  for (size_t at = first; at-- > 0 && !filters(sized.op_type);) {
    const LayerResult& layer = layers[at];
    if (!sources.contains(layer.tensor) || multiplies_matrices(layer.op_type)) continue;
    if (is_one_of(layer.op_type, {"Ceil", "Floor", "Round"})) {
      return std::format("The lengths part at '{}' ({}), which gives '{}' its size.", layer.tensor,
                         layer.op_type, sized.tensor);
    }
    sources.insert(layer.inputs.begin(), layer.inputs.end());
  }
  return std::format("The lengths part at '{}' ({}).", sized.tensor, sized.op_type);
}

void warn_of_gaps(Analysis& analysis) {
  const auto lacks_isolated = [](const LayerResult& layer) { return !layer.isolated; };
  if (const auto first = std::ranges::find_if(analysis.layers, lacks_isolated);
      first != analysis.layers.end()) {
    analysis.warnings.push_back(
        std::format("There is no isolated error for {}. For the first, '{}': {}.",
                    counted(std::ranges::count_if(analysis.layers, lacks_isolated), "layer"),
                    first->tensor, first->isolated_missing));
  }
}

}  // namespace

std::vector<metrics::LayerTally*> LayerTable::add(const Plan& plan) {
  std::vector<metrics::LayerTally*> tallies;
  auto place = layers_.begin();
  for (const Plan::Row& row : plan.rows()) {
    LayerResult described = align::describe_row(
        plan.reference(), plan.candidate(), plan.models()->alignment, row.pair, plan.joins_steps());
    described.distribution.rescaled = plan.models()->rescaling[row.pair].gains.range();
    const auto [entry, is_new] = by_tensor_.try_emplace(described.tensor);
    if (is_new) {
      const align::LayerPair& layers = plan.models()->alignment.pairs[row.pair];
      entry->second =
          layers_.emplace(place, std::move(described),
                          plan.reference().probe_of(layers.reference.back()).channel_axis,
                          plan.candidate().stored(layers.candidate.back()), plan.rows().size());
    }
    place = std::next(entry->second);
    tallies.push_back(&*entry->second);
  }
  add_unmatched(
      align::unmatched_layers(plan.reference(), plan.candidate(), plan.models()->alignment));
  return tallies;
}

void LayerTable::add_weights(const Plan& plan, const Workers& workers) {
  const std::vector<align::LayerPair>& pairs = plan.models()->alignment.pairs;
  std::vector<WeightErrors> measured(pairs.size());
  std::vector<std::function<void()>> tasks;
  for (size_t pair = 0; pair < pairs.size(); ++pair) {
    tasks.emplace_back([&, pair] { measured[pair] = measure_weights(*plan.models(), pair); });
  }
  run_together(workers, plan.models()->threads, tasks);

  for (size_t pair = 0; pair < pairs.size(); ++pair) {
    for (WeightResult& weight : measured[pair].results) {
      if (!weight_names_.insert(weight.tensor).second) continue;
      const size_t row = plan.joins_steps()
                             ? align::pair_of_row(plan.reference(), plan.models()->alignment, pair)
                             : pair;
      weight.layer = plan.reference().stored(pairs[row].reference.back()).name;
      weights_.push_back(std::move(weight));
    }
    add_unmatched(measured[pair].unmatched);
  }
}

void LayerTable::add_unmatched(const std::vector<Unmatched>& entries) {
  for (const Unmatched& entry : entries) {
    if (unmatched_names_.emplace(entry.side, entry.name).second) unmatched_.push_back(entry);
  }
}

void LayerTable::save(Packer& packer) {
  std::vector<std::string> names;
  for (const metrics::LayerTally& layer : layers_) names.push_back(layer.tensor());
  packer(names);
  for (metrics::LayerTally& layer : layers_) packer(layer);
}

void LayerTable::append_saved(Packer& packer) {
  std::vector<std::string> names;
  packer(names);
  for (const std::string& name : names) {
    Packer::require(by_tensor_.contains(name));
    metrics::LayerTally& layer = *by_tensor_.at(name);
    metrics::LayerTally later = layer;
    packer(later);
    layer.append(std::move(later));
  }
}

void LayerTable::report(Analysis& analysis) const {
  size_t partial = 0;
  size_t first_partial = 0;
  for (const metrics::LayerTally& layer : layers_) {
    analysis.layers.push_back(layer.result());
    if (layer.shape_mismatches() > 0 && partial++ == 0) first_partial = analysis.layers.size() - 1;
  }
  analysis.weights = weights_;
  std::ranges::copy_if(unmatched_, std::back_inserter(analysis.unmatched), [&](const auto& entry) {
    return entry.side == Side::candidate ||
           !(by_tensor_.contains(entry.name) || weight_names_.contains(entry.name));
  });
  if (partial > 0) {
    analysis.warnings.push_back(std::format(
        "At {}, the sides' shapes differ in some samples, which the figures leave out. {}",
        counted(partial, "layer"), where_lengths_part(analysis.layers, first_partial)));
  }
  warn_of_gaps(analysis);
}

}  // namespace quantscope::compare
