#include "core/analysis/judging/culprit.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "core/analysis/judging/verdict.h"
#include "core/analysis/wording.h"

namespace quantscope::inline analysis {
namespace {

/// Good calibration clips a few values on purpose, but not this many.
constexpr double kHeavyClipping = 0.01;
/// A range that is this many times too wide has lost four bits.
constexpr uint64_t kWastedRange = 16;
/// About the best that 8 bits can do.
constexpr double kMildSqnrDb = 50;

std::optional<std::string> lead_for(const WeightResult& weight) {
  const Distribution& distribution = weight.distribution;
  // The whole tensor's SQNR is that of its widest channel, and hides what happened to the others.
  // If even that one is lost, the scale is wrong rather than coarse.
  if (weight.error.sqnr_db > 2 * kBrokenSqnrDb && distribution.channels && distribution.storage &&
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

/// A hint from the layer's own figures. It is not a proven cause.
std::string lead_for(const LayerResult& layer, const Analysis& analysis) {
  const Provenance& run = analysis.provenance;
  if (run.provider && run.reference.file == run.candidate.file &&
      run.reference.form == run.candidate.form) {
    return std::format("If both files hold the same model, that is how {} computes it.",
                       run.provider->name);
  }
  if (const double clipped = layer.distribution.clipped.value_or(0); clipped >= kHeavyClipping) {
    return std::format("It clips {} of its values: check the calibration data and ranges.",
                       percent(clipped));
  }
  const uint64_t used = layer.distribution.codes_used.value_or(0);
  const uint64_t available = layer.distribution.codes_available.value_or(0);
  if (used > 0 && used * kWastedRange <= available &&
      layer.accumulated.elements >= available * kWastedRange) {
    const bool reaches_limits = layer.distribution.clipped.value_or(0) > 0;
    return std::format(
        "It uses only {} of its {} codes{}", used, available,
        reaches_limits
            ? ", as a few outliers stretch its range: try it with more bits, or in float."
            : ": check that the calibration data was prepared as these inputs are.");
  }
  for (const WeightResult& weight : analysis.weights) {
    if (weight.layer != layer.tensor) continue;
    if (const auto lead = lead_for(weight)) return *lead;
  }
  const bool is_backends =
      !analysis.findings.empty() && analysis.findings.front().cause == "backend-fault";
  return layer.distribution.storage && !is_backends ? "Try it with more bits, or in float."
                                                    : "Look there first.";
}

/// The layer that destroys a collapsed slice by itself: the output's, or the earliest of those
/// right before it that do so too.
std::optional<std::string> describe_collapse(const Analysis& analysis, const OutputResult& output) {
  if (!output.worst_slice || !output.worst_slice->counts || !output.worst_slice->collapsed)
    return std::nullopt;
  const size_t index = output.worst_slice->index;
  const LayerResult* found = nullptr;
  std::vector<std::string> suspects = {output.name};
  for (const LayerResult& layer : analysis.layers | std::views::reverse) {
    const std::optional<Channels>& channels = layer.distribution.channels;
    if (!channels || std::ranges::count(suspects, layer.tensor) == 0) continue;
    const std::vector<float>& isolated = channels->isolated.sqnr_db;
    const bool same_channels =
        !found || isolated.size() == found->distribution.channels->isolated.sqnr_db.size();
    if (!same_channels || index >= isolated.size() || !(isolated[index] < kBrokenSqnrDb)) continue;
    found = &layer;
    suspects = layer.inputs;
  }
  if (!found) return std::nullopt;
  const std::optional<Storage>& storage = found->distribution.storage;
  return std::format("Layer {} loses that slice by itself. {}", label_of(*found),
                     storage && storage->scale
                         ? std::format("Its one step of {:.3g} is too coarse for it: keep the "
                                       "layers from there on in float, or give them more bits.",
                                       *storage->scale)
                         : "Look there first.");
}

std::string describe_mild(const Analysis& analysis, const LayerResult& worst, double sqnr_db) {
  return std::format("No layer adds much error by itself: the worst, {}, is at {}.{}",
                     label_of(worst), decibels(sqnr_db),
                     analysis.unmatched.empty() ? "" : " Look at what is unmatched.");
}

std::optional<std::string> describe_accumulated_error(const Analysis& analysis) {
  for (const LayerResult& layer : analysis.layers) {
    if (const double sqnr_db = layer.accumulated.sqnr_db.value_or(kMaxSqnrDb);
        sqnr_db < kFineSqnrDb) {
      return std::format("The two sides first drift apart at layer {}, to {}.", label_of(layer),
                         decibels(sqnr_db));
    }
  }
  if (analysis.unmatched.empty()) return std::nullopt;
  if (std::ranges::count(analysis.layers, "Input", &LayerResult::op_type) ==
      std::ssize(analysis.layers))
    return "No layer could be paired: check that both are versions of one model.";
  return "The paired layers agree: look at what is unmatched.";
}

/// The layer with the most impact, if it has clearly more than this one.
const LayerResult* layer_with_more_impact(const LayerResult& layer, const Analysis& analysis) {
  constexpr double kClearlyMoreDb = 3;
  // Impact is measured as ONNX defines the model, and misses what a target or a device adds.
  if (analysis.target || analysis.provenance.provider) return nullptr;
  const auto impact_db = [](const LayerResult& each) {
    return each.impact && !each.is_auxiliary ? each.impact->sqnr_db.value_or(kMaxSqnrDb)
                                             : kMaxSqnrDb;
  };
  const LayerResult& most = *std::ranges::min_element(analysis.layers, {}, impact_db);
  return layer.impact && impact_db(most) < impact_db(layer) - kClearlyMoreDb ? &most : nullptr;
}

bool has_a_proof(const Analysis& analysis) {
  return !analysis.findings.empty() && analysis.findings.front().proof;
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
  for (const OutputResult& output : analysis.outputs) {
    if (auto text = describe_collapse(analysis, output)) return text;
  }
  for (const LayerResult* layer : rank_by_own_error(analysis)) {
    if (!layer->isolated || layer->is_auxiliary) continue;
    const double sqnr_db = layer->isolated->sqnr_db.value_or(kMaxSqnrDb);
    if (sqnr_db >= kMaxSqnrDb) continue;
    if (sqnr_db >= kMildSqnrDb) return describe_mild(analysis, *layer, sqnr_db);
    std::string text = std::format("Layer {} adds the most error by itself, at {}.",
                                   label_of(*layer), decibels(sqnr_db));
    const LayerResult* decisive = layer_with_more_impact(*layer, analysis);
    if (decisive)
      text += std::format(" Layer {} has the most impact on the outputs.", label_of(*decisive));
    if (!has_a_proof(analysis)) text += " " + lead_for(decisive ? *decisive : *layer, analysis);
    if (analysis.first_divergence && *analysis.first_divergence != layer->tensor) {
      text += std::format(" The first layer to diverge is '{}'.", *analysis.first_divergence);
    }
    return text;
  }
  return describe_accumulated_error(analysis);
}

}  // namespace quantscope::inline analysis
