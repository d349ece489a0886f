#include "core/diagnose/cause_context.h"

#include <cmath>
#include <format>
#include <numeric>
#include <set>

#include "core/analysis/judging/verdict.h"
#include "core/diagnose/causes/thresholds.h"
#include "core/diagnose/ladder.h"
#include "core/graph/operators.h"
#include "core/quantize/encode.h"
#include "core/targets/scales.h"

namespace quantscope::diagnose {
namespace {

RangeFit fit_of(const quantize::RangeGroup& group, const quantize::EditablePair& models,
                const calibrate::Statistics& statistics) {
  constexpr double kTail = 1e-4;
  const Encoding& encoding = *models.encoding(group.tensors[0]);
  const calibrate::Density density = quantize::density_of(group, {}, statistics, nullptr);
  const auto relevant = [&](double value) {
    return std::clamp(value, group.relevant.min, group.relevant.max);
  };
  RangeFit fit{.group = &group,
               .layer = models.layer_of.at(group.tensors[0]),
               .step = encoding.scales[0],
               .reach = reach_of(encoding),
               .extent = {relevant(density.extent.min), relevant(density.extent.max)}};
  // Float8 has 14 binades of normal numbers or more, and values mostly need about 8 of them.
  if (is_minifloat(encoding.type) && bits_of(encoding.type) == 8) fit.free_reach = 64;
  if (density.cells.empty()) return fit;
  fit.bulk = {relevant(std::min(density.quantile(kTail), 0.0)),
              relevant(std::max(density.quantile(1 - kTail), 0.0))};
  double all = density.zeros;
  for (const calibrate::Density::Cell& cell : density.cells) all += cell.mass;
  for (const auto& [from, to, mass] : density.cells) {
    const double value = relevant((from + to) / 2);
    const double beyond = std::max({fit.reach.min - value, value - fit.reach.max, 0.0});
    fit.rounding_noise += mass / all * std::min(fit.step * fit.step / 12, value * value);
    fit.clipping_noise += mass / all * beyond * beyond;
    if (beyond > fit.step / 2) fit.clipped += mass / all;
  }
  return fit;
}

}  // namespace

double RangeFit::excess() const {
  const double used = targets::magnitude_of(extent);
  const Range useful = {std::max(reach.min, group->relevant.min),
                        std::min(reach.max, group->relevant.max)};
  return used > 0 ? targets::magnitude_of(useful) / used / free_reach : 1;
}

const LayerResult* CauseContext::row_of(size_t at) const {
  const auto found = rows.find(layer(at).name);
  return found == rows.end() ? nullptr : found->second;
}

const calibrate::TensorStatistics* CauseContext::seen(const std::string& tensor) const {
  return statistics ? statistics->find(tensor) : nullptr;
}

std::optional<Change> CauseContext::loss_at(std::string_view stage) const {
  constexpr double kChanceDb = 1.5;
  if (!analysis) return std::nullopt;
  const std::optional<double> before = sqnr_at(analysis->ladder, "both");
  const std::optional<double> after = sqnr_at(analysis->ladder, stage);
  if (!before || !after || std::max(*after, 0.0) > *before - kChanceDb) return std::nullopt;
  return Change{*before, *after};
}

std::vector<size_t> CauseContext::by_impact() const {
  std::vector<size_t> layers;
  for (size_t at = 0; at < impacts.size(); ++at) {
    if (impacts[at] > 0) layers.push_back(at);
  }
  std::ranges::stable_sort(layers, std::greater(), [&](size_t at) { return impacts[at]; });
  return layers;
}

size_t CauseContext::few_layers() const { return std::max<size_t>(models.layers.size() / 10, 1); }

bool CauseContext::is_concentrated() const {
  const std::vector<size_t> layers = by_impact();
  double balance = 0;
  for (size_t i = 0; i < layers.size(); ++i)
    balance += (i < few_layers() ? 1 : -1) * impacts[layers[i]];
  return balance > 0;
}

bool CauseContext::clips_in_one_place() const {
  if (fits.empty()) return false;
  std::vector<double> shares;
  for (const RangeFit& fit : fits) shares.push_back(fit.clipped);
  std::ranges::sort(shares);
  const RangeFit& worst = *std::ranges::max_element(fits, {}, &RangeFit::clipped);
  return worst.clipped > kLoneClippingFactor * shares[shares.size() / 2] &&
         impacts[worst.layer] > kLoneClippingImpact * std::reduce(impacts.begin(), impacts.end());
}

std::string CauseContext::impact_text(size_t layer) const {
  return impacts[layer] > 1 ? "with more noise than signal"
                            : std::format("at {:.1f} dB", -10 * std::log10(impacts[layer]));
}

void CauseContext::sort_by_isolated_error(std::vector<Suspect>& suspects) const {
  std::map<size_t, double> sqnr_db;
  for (const Suspect& suspect : suspects) {
    const LayerResult* row = row_of(suspect.layer);
    sqnr_db[suspect.layer] =
        row && row->isolated ? row->isolated->sqnr_db.value_or(kMaxSqnrDb) : kMaxSqnrDb;
  }
  std::ranges::stable_sort(suspects, {},
                           [&](const Suspect& suspect) { return sqnr_db.at(suspect.layer); });
}

std::vector<size_t> CauseContext::layers_moved_to(size_t at) const {
  NameSet moved;
  std::set<const Node*> readers;  // addresses within one vector: graph order
  const auto follow = [&](const std::string& name) {
    moved.insert(name);
    readers.insert(index.readers(name).begin(), index.readers(name).end());
  };
  std::ranges::for_each(layer(at).tensors, follow);
  std::vector<size_t> layers;
  while (!readers.empty()) {
    const Node& node = *readers.extract(readers.begin()).value();
    const auto is_moved = [&](const std::string& name) { return moved.contains(name); };
    if (!moves_elements(node.op_type) ||
        !(node.is("Concat") ? std::ranges::any_of(node.inputs, is_moved) : is_moved(node.input(0))))
      continue;
    for (const std::string& output : node.outputs) {
      follow(output);
      const auto later = models.layer_of.find(output);
      const Encoding* encoding = models.encoding(output);
      const Encoding* before = models.encoding(node.input(0));
      // One that keeps its input's encoding is amended with it.
      const bool is_tied = encoding && before && *encoding == *before && !node.is("Concat");
      if (later != models.layer_of.end() && encoding && !is_tied) layers.push_back(later->second);
    }
  }
  return layers;
}

std::vector<RangeFit> fit_ranges(const quantize::EditablePair& models,
                                 const calibrate::Statistics& statistics) {
  std::vector<RangeFit> fits;
  for (const quantize::RangeGroup& group : models.groups) {
    if (std::ranges::all_of(group.deciders, [&](auto& name) { return statistics.find(name); })) {
      fits.push_back(fit_of(group, models, statistics));
    }
  }
  return fits;
}

std::string range_text(Range range) {
  return std::format("{:.3g} to {:.3g}", range.min + 0.0, range.max + 0.0);
}

}  // namespace quantscope::diagnose
