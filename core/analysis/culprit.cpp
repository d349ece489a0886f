#include "core/analysis/culprit.h"

#include <algorithm>
#include <format>

#include "core/analysis/verdict.h"
#include "core/analysis/wording.h"

namespace quantscope {
namespace {

/// Sound calibration clips a few values on purpose, but not this many.
constexpr double kHeavyClipping = 0.01;

std::string label_of(const LayerResult& layer) {
  return std::format("'{}' ({})", layer.tensor, layer.op_type);
}

std::optional<std::string> lead_for(const WeightResult& weight) {
  const Distribution& distribution = weight.distribution;
  // The whole tensor's SQNR is that of its widest channel, and hides what happened to the others.
  if (distribution.channels && distribution.storage &&
      distribution.storage->granularity == "tensor") {
    const std::vector<float>& channels = distribution.channels->error.sqnr_db;
    const size_t lost = std::ranges::count_if(channels, [](float db) { return db < kFineSqnrDb; });
    if (lost > 0 && 4 * lost >= channels.size()) {
      return std::format(
          "Its weights share one scale, too coarse for {} of their {} channels: try a scale per "
          "channel.",
          lost, channels.size());
    }
  }
  if (const double sqnr_db = weight.error.sqnr_db.value_or(kMaxSqnrDb); sqnr_db < kFineSqnrDb) {
    return std::format("Its weights reach only {}: check them first.", decibels(sqnr_db));
  }
  return std::nullopt;
}

/// A lead, not a proven cause: it names what the layer's own figures show.
std::string lead_for(const LayerResult& layer, const Analysis& analysis) {
  if (const double clipped = layer.distribution.clipped.value_or(0); clipped >= kHeavyClipping) {
    return std::format("It clips {} of its values: check the calibration data and ranges.",
                       percent(clipped));
  }
  for (const WeightResult& weight : analysis.weights) {
    if (weight.layer != layer.tensor) continue;
    if (const auto lead = lead_for(weight)) return *lead;
  }
  return layer.distribution.storage ? "Try it with more bits, or in float." : "Look there first.";
}

std::optional<std::string> describe_accumulated_error(const Analysis& analysis) {
  for (const LayerResult& layer : analysis.layers) {
    if (const double sqnr_db = layer.accumulated.sqnr_db.value_or(kMaxSqnrDb);
        sqnr_db < kFineSqnrDb) {
      return std::format("The two sides first drift apart at layer {}, to {}.", label_of(layer),
                         decibels(sqnr_db));
    }
  }
  return std::nullopt;
}

}  // namespace

const LayerResult* first_non_finite_layer(const Analysis& analysis) {
  const auto found = std::ranges::find_if(analysis.layers, [](const LayerResult& layer) {
    return layer.accumulated.new_non_finite > 0;
  });
  return found == analysis.layers.end() ? nullptr : &*found;
}

std::optional<std::string> describe_culprit(const Analysis& analysis) {
  if (const LayerResult* layer = first_non_finite_layer(analysis)) {
    return std::format("NaN or infinity first appears at layer {}: look there first.",
                       label_of(*layer));
  }
  for (const LayerResult* layer : rank_layers(analysis)) {
    if (!layer->isolated) continue;
    const double sqnr_db = layer->isolated->sqnr_db.value_or(kMaxSqnrDb);
    if (sqnr_db >= kMaxSqnrDb) continue;
    std::string text = std::format("Layer {} adds the most error by itself, at {}. {}",
                                   label_of(*layer), decibels(sqnr_db), lead_for(*layer, analysis));
    if (analysis.first_divergence && *analysis.first_divergence != layer->tensor) {
      text += std::format(" The first layer to diverge is '{}'.", *analysis.first_divergence);
    }
    return text;
  }
  return describe_accumulated_error(analysis);
}

}  // namespace quantscope
