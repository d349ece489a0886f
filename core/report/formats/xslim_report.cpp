#include "core/report/formats/xslim_report.h"

#include <cmath>
#include <format>
#include <map>
#include <utility>

#include "core/base/strings.h"
#include "core/report/formats/markdown.h"
#include "core/report/table_maker.h"

namespace quantscope::report {
namespace {

constexpr size_t kBins = 32;

std::string figure(std::optional<double> value, bool is_bad = false) {
  const std::string text = value ? std::format("{:.4f}", *value) : "nan";
  return is_bad ? "<font color=\"red\">" + text + "</font>" : text;
}

std::string extremes(const std::optional<Range>& range) {
  return range ? std::format("{:.3f}, {:.3f}", range->min, range->max) : "";
}

/// Equal bins over the range. Each of ours is shared out among those that it overlaps.
std::string histogram(const Bins& bins, const std::optional<Range>& range) {
  if (!range || bins.counts.empty()) return "";
  const auto count_below = [&](double value) {
    double sum = 0;
    for (size_t i = 0; i < bins.counts.size(); ++i) {
      const double from = std::max(bins.start + static_cast<double>(i) * bins.width, range->min);
      const double to = std::min(bins.start + static_cast<double>(i + 1) * bins.width, range->max);
      const double share = value > to ? 1 : (value > from ? (value - from) / (to - from) : 0);
      sum += share * static_cast<double>(bins.counts[i]);
    }
    return std::llround(sum);
  };
  std::vector<std::string> counts;
  long long before = 0;
  for (size_t bin = 1; bin <= kBins; ++bin) {
    const double edge = std::lerp(range->min, range->max, static_cast<double>(bin) / kBins);
    const long long so_far = count_below(bin == kBins ? INFINITY : edge);
    counts.push_back(std::to_string(so_far - std::exchange(before, so_far)));
  }
  return join(counts, ",");
}

std::string cells(const ErrorFigures& error, const Distribution& distribution) {
  const bool is_lost = error.new_non_finite > 0;
  return std::format("{} | {} | {} | {} | {} | {}",
                     figure(error.noise_to_signal, is_lost || error.noise_to_signal > 0.1),
                     figure(error.mse),
                     figure(error.cosine, is_lost || error.cosine.value_or(1) < 0.99),
                     extremes(error.candidate_range), extremes(error.reference_range),
                     histogram(distribution.histograms.reference, error.reference_range));
}

}  // namespace

std::string xslim_report(const Analysis& analysis) {
  std::vector<const LayerResult*> layers = outline::in_order(analysis.layers);
  std::ranges::stable_sort(layers, std::greater(), [](const LayerResult* layer) {
    const ErrorFigures& error = layer->accumulated;
    return error.new_non_finite > 0 ? INFINITY : error.noise_to_signal.value_or(0);
  });
  std::multimap<std::string, const WeightResult*> weights;
  for (const WeightResult& weight : analysis.weights) weights.emplace(weight.layer, &weight);

  std::string text =
      "|    | Op | Var | SNR | MSE | Cosine | Q.MinMax | F.MinMax | F.Hist |\n"
      "|---:|:---|:---|---:|---:|---:|:---|:---|:---|\n";
  size_t row = 0;
  for (const LayerResult* layer : layers) {
    const std::string op =
        std::format("{}[{}]", markdown_text(layer->node.empty() ? layer->tensor : layer->node),
                    markdown_text(layer->op_type));
    const auto add = [&](const std::string& tensor, const std::string& figures) {
      text += std::format("| {} | {} | {} | {} |\n", row++, op, tensor, figures);
    };
    for (auto [at, end] = weights.equal_range(layer->tensor); at != end; ++at) {
      const WeightResult& weight = *at->second;
      add(markdown_text(weight.tensor) + "[Constant]", cells(weight.error, weight.distribution));
    }
    add(markdown_text(layer->tensor), cells(layer->accumulated, layer->distribution));
  }
  return text;
}

}  // namespace quantscope::report
