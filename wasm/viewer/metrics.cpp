#include "wasm/viewer/metrics.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/analysis/wording.h"
#include "core/report/cells.h"
#include "core/tensor/element_type.h"
#include "wasm/viewer/style/figure_text.h"
#include "wasm/viewer/style/glossary.h"

namespace quantscope::viewer {
namespace {

std::optional<Rating> by_sqnr(const std::optional<ErrorFigures>& error) {
  const report::outline::Cell cell = report::outline::error_cell(error.value_or(ErrorFigures{}));
  if (cell.text.empty()) return std::nullopt;
  return Rating{cell.text, cell.bar};
}

std::optional<Rating> by_replay(const Scene& scene, size_t layer) {
  constexpr double kHottestCodes = 16;
  const std::optional<Replay>& replay = scene.analysis.layers[layer].replay;
  if (!replay) return std::nullopt;
  const double heat = replay->largest < kHottestCodes ? replay->largest / kHottestCodes : 1;
  // Weights' rounding may explain many codes: only a fault gets the top of the scale.
  return Rating{report::outline::replay_cell(replay).text,
                replay->diverges ? 1 : std::min(heat, 0.6)};
}

std::optional<Rating> by_share(std::optional<double> share) {
  constexpr double kDecades = 5;
  if (!share) return std::nullopt;
  const double heat = *share > 0 ? 1 + (std::log10(*share) + 1) / (kDecades - 1) : 0;
  return Rating{percent(*share), std::clamp(heat, 0.0, 1.0)};
}

std::optional<Rating> by_differing(const Scene& scene, size_t index) {
  const LayerResult& layer = scene.analysis.layers[index];
  if (!layer.code_differences || layer.accumulated.elements == 0) return std::nullopt;
  return by_share(static_cast<double>(layer.code_differences->differing) /
                  static_cast<double>(layer.accumulated.elements));
}

std::optional<Rating> by_weights(const Scene& scene, size_t layer) {
  if (scene.weights_of(layer).empty()) return std::nullopt;
  const WeightResult& weight = *scene.weights_of(layer).front();
  ErrorFigures error = weight.error;
  if (const auto median = median_channel_db(weight); median && median < error.sqnr_db) {
    error.sqnr_db = median;
  }
  return by_sqnr(error);
}

std::optional<Rating> by_storage(const Scene& scene, size_t layer) {
  const std::optional<Storage>& storage = scene.analysis.layers[layer].distribution.storage;
  if (!storage) return Rating{"full", 0};
  const int bits = std::clamp(bits_of(element_type_named(storage->type)), 2, 32);
  return Rating{storage->type, std::log2(32.0 / bits) / 4};
}

constexpr std::array kMetrics = {
    Metric{"replay", "Replay", glossary::kReplay, "0 codes", "a fault", by_replay},
    Metric{"differing", "Differing codes", glossary::kDiffering, "0.001%", "10%", by_differing},
    Metric{"isolated", "Isolated SQNR", glossary::kIsolated, "50 dB", "0 dB",
           [](const Scene& scene, size_t layer) {
             return by_sqnr(scene.analysis.layers[layer].isolated);
           }},
    Metric{"accumulated", "Accumulated SQNR", glossary::kAccumulated, "50 dB", "0 dB",
           [](const Scene& scene, size_t layer) {
             return by_sqnr(scene.analysis.layers[layer].accumulated);
           }},
    Metric{"impact", "Impact", glossary::kImpact, "50 dB", "0 dB",
           [](const Scene& scene, size_t layer) {
             return by_sqnr(scene.analysis.layers[layer].impact);
           }},
    Metric{"weights", "Weight SQNR", glossary::kWeights, "50 dB", "0 dB", by_weights},
    Metric{"clipped", "Clipped values", glossary::kClipped, "0.001%", "10%",
           [](const Scene& scene, size_t layer) {
             return by_share(scene.analysis.layers[layer].distribution.clipped);
           }},
    Metric{"storage", "Precision", glossary::kStorage, "32 bits", "2 bits", by_storage},
};

}  // namespace

std::vector<const Metric*> metrics_of(const Scene& scene) {
  std::vector<const Metric*> metrics;
  for (const Metric& metric : kMetrics) {
    size_t layer = 0;
    while (layer < scene.analysis.layers.size() && !metric.rate(scene, layer)) ++layer;
    if (layer < scene.analysis.layers.size()) metrics.push_back(&metric);
  }
  return metrics;
}

}  // namespace quantscope::viewer
