#include "core/analysis/judging/verdict.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include "core/analysis/judging/divergence.h"
#include "core/analysis/judging/status.h"
#include "core/analysis/judging/summary.h"

namespace quantscope::inline analysis {
namespace {

/// Sorts a figure that does not exist after all that do.
constexpr double kAbsent = std::numeric_limits<double>::infinity();

/// Lower is worse.
struct Rank {
  bool finite;
  double sqnr_db;

  auto operator<=>(const Rank&) const = default;
};

Rank rank_of(const ErrorFigures& error) {
  return {error.new_non_finite == 0, error.sqnr_db.value_or(kAbsent)};
}

template <typename T>
std::vector<const T*> ranked(const std::vector<T>& items, auto rank) {
  std::vector<std::pair<Rank, const T*>> keyed;
  keyed.reserve(items.size());
  for (const T& item : items) keyed.emplace_back(rank(item), &item);
  std::ranges::sort(keyed);  // ties go by address, which keeps their order
  const auto order = std::views::values(keyed);
  return {order.begin(), order.end()};
}

/// A reshape passes its input's quantizer once more, and so shows that layer's error as its own.
bool repeats_its_input(const LayerResult& layer, const LayerResult& input) {
  constexpr double kSameDb = 0.5;
  constexpr auto kMovers = std::to_array<std::string_view>(
      {"Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Dropout"});
  return std::ranges::count(kMovers, layer.op_type) > 0 && layer.isolated && input.isolated &&
         layer.isolated->sqnr_db.value_or(kAbsent) >
             input.isolated->sqnr_db.value_or(kAbsent) - kSameDb;
}

std::set<const LayerResult*> layers_that_repeat(const Analysis& analysis) {
  std::map<std::string_view, const LayerResult*> by_tensor;
  for (const LayerResult& layer : analysis.layers) by_tensor.emplace(layer.tensor, &layer);
  std::set<const LayerResult*> repeating;
  for (const LayerResult& layer : analysis.layers) {
    const auto input = layer.inputs.empty() ? by_tensor.end() : by_tensor.find(layer.inputs[0]);
    if (input != by_tensor.end() && repeats_its_input(layer, *input->second))
      repeating.insert(&layer);
  }
  return repeating;
}

std::vector<const LayerResult*> rank_by_impact(const Analysis& analysis) {
  std::vector<const LayerResult*> order = rank_by_own_error(analysis);
  // Impact is measured as ONNX defines the model, and on few samples. So it misses what a target
  // or a device adds, and a rare overflow.
  if (analysis.target || analysis.provenance.provider || analysis.provenance.fusion) return order;
  const std::set<const LayerResult*> repeating = layers_that_repeat(analysis);
  std::ranges::stable_sort(order, {}, [&](const LayerResult* layer) {
    const bool is_ranked = !layer->is_auxiliary && !repeating.contains(layer);
    const Rank impact = rank_of(layer->impact.value_or(ErrorFigures()));
    const bool is_finite =
        impact.finite && rank_of(layer->isolated.value_or(ErrorFigures())).finite;
    return std::tuple(!is_ranked, is_finite, std::min(impact.sqnr_db, kLosslessDb));
  });
  return order;
}

}  // namespace

void judge(Analysis& analysis) {
  if (analysis.target && analysis.samples == 0) {
    analysis.verdict = {Status::unmeasured, summary_of(analysis, Status::unmeasured)};
    return;
  }
  analysis.first_divergence.reset();
  if (const LayerResult* layer = first_divergent_layer(analysis))
    analysis.first_divergence = layer->tensor;

  std::erase_if(analysis.gaps, [](const Gap& gap) { return gap.kind == kFewSamples; });
  // With doubtful inputs, more of them would settle nothing.
  if (analysis.gaps.empty()) {
    if (std::optional<Gap> gap = sampling_gap(analysis)) analysis.gaps.push_back(std::move(*gap));
  }
  const Status status = status_of(analysis);
  if (status <= Status::fine) {
    analysis.gaps.clear();  // no other inputs could change it
    analysis.findings_missing.clear();
  }
  analysis.verdict = {status, summary_of(analysis, status)};
}

std::vector<const LayerResult*> rank_by_own_error(const Analysis& analysis) {
  std::vector<const LayerResult*> order = ranked(analysis.layers, [](const LayerResult& layer) {
    return rank_of(layer.isolated.value_or(layer.accumulated));
  });
  const std::set<const LayerResult*> repeating = layers_that_repeat(analysis);
  std::ranges::stable_partition(order, [&](auto* layer) { return !repeating.contains(layer); });
  std::ranges::stable_partition(order, std::logical_not(), &LayerResult::is_auxiliary);
  return order;
}

std::vector<const LayerResult*> rank_layers(const Analysis& analysis) {
  std::vector<const LayerResult*> order = rank_by_impact(analysis);
  std::ranges::stable_partition(
      order, [&](const LayerResult* layer) { return is_blamed(*layer, analysis); });
  return order;
}

bool is_blamed(const LayerResult& layer, const Analysis& analysis) {
  // In a dump, the layers after a fault may look worse than the one that has it.
  if (layer.dumped && analysis.first_divergence) return layer.tensor == analysis.first_divergence;
  if (analysis.findings.empty()) return false;
  const Finding& first = analysis.findings.front();
  return !first.tensors.empty() && layer.tensor == first.tensors.front();
}

const LayerResult* prime_suspect(const Analysis& analysis) {
  return analysis.layers.empty() ? nullptr : rank_layers(analysis).front();
}

std::optional<double> median_channel_db(const WeightResult& weight) {
  if (!weight.distribution.channels) return std::nullopt;
  std::vector<float> channels = weight.distribution.channels->error.sqnr_db;
  std::erase_if(channels, [](float sqnr_db) { return std::isnan(sqnr_db); });
  if (channels.empty()) return std::nullopt;
  const auto median = channels.begin() + (std::ssize(channels) - 1) / 2;
  std::ranges::nth_element(channels, median);
  return *median;
}

std::vector<const WeightResult*> rank_weights(const Analysis& analysis) {
  return ranked(analysis.weights, [](const WeightResult& weight) {
    Rank rank = rank_of(weight.error);
    rank.sqnr_db = std::min(rank.sqnr_db, median_channel_db(weight).value_or(kAbsent));
    return rank;
  });
}

std::vector<const OutputResult*> rank_outputs(const Analysis& analysis) {
  std::vector<const OutputResult*> order =
      ranked(analysis.outputs, [](const OutputResult& output) { return rank_of(output.error); });
  std::ranges::stable_partition(order, &OutputResult::is_main);
  return order;
}

}  // namespace quantscope::inline analysis
