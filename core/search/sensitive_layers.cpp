#include "core/search/sensitive_layers.h"

#include <cmath>
#include <map>

#include "core/search/sensitivity.h"
#include "core/stats/kernels.h"

namespace quantscope::search {
namespace {

/// Each measurement runs these samples through half of the model, on average.
constexpr size_t kMostMeasured = 64;
constexpr size_t kSamples = 4;

/// Layers compete within one: the model's, or a region's that has a budget of its own.
struct Pool {
  quantize::FloatBudget budget;
  std::vector<size_t> layers;
};

std::vector<Pool> pools_of(const quantize::QuantLayout& layout) {
  const std::vector<quantize::Region>& regions = layout.settings.regions;
  std::vector<Pool> pools = {{layout.settings.float_budget}};
  for (const quantize::Region& region : regions)
    pools.push_back({region.float_budget.value_or(quantize::FloatBudget())});
  for (size_t index = 0; index < layout.layers.size(); ++index) {
    const Layer& layer = layout.layers[index];
    size_t pool = 0;
    for (size_t i = 0; i < regions.size(); ++i) {
      if (regions[i].float_budget && regions[i].nodes.contains(layer.head().outputs[0]))
        pool = i + 1;
    }
    if (quantize::role_of(layer) != quantize::Role::pass_through)
      pools[pool].layers.push_back(index);
  }
  std::erase_if(pools, [](const Pool& pool) { return pool.budget.share_of_noise == 0; });
  return pools;
}

/// Noise over signal at the layer itself, from rounding its weights and its result, or its input if
/// the result stays in float.
double own_noise(const Layer& layer, const quantize::Rescaled& source, const Encodings& encodings,
                 const calibrate::Statistics& statistics) {
  const std::string& output = layer.is_quantized ? layer.tensor : layer.head().input(0);
  if (!statistics.find(output)) return 0;
  const calibrate::TensorStatistics& seen = statistics.tensors.at(output);
  double signal = 0;
  for (size_t channel = 0; channel < seen.histograms.size(); ++channel) {
    signal += seen.mean_square(channel) *
              std::pow(calibrate::gain_of(source.gains, output, channel), 2) /
              static_cast<double>(seen.histograms.size());
  }
  double noise = signal > 0 ? std::pow(encodings.tensors.at(output).scales[0], 2) / 12 / signal : 0;
  if (layer.linear) {
    const Graph& graph = source.model.graph;
    const Tensor& exact = layer.linear->weight(graph);
    const Tensor near =
        rounded_to_codes(exact, encodings.tensors.at(layer.linear->weight_name(graph)));
    noise += sum_errors(exact.values<float>(), near.values<float>())
                 .figures()
                 .noise_to_signal.value_or(0);
  }
  return noise;
}

}  // namespace

std::vector<size_t> sensitive_layers(const quantize::EditablePair& models,
                                     const quantize::Draft& draft,
                                     const calibrate::Statistics& statistics,
                                     const Evaluator& evaluator, const Host& host) {
  const quantize::QuantLayout& layout = *models.layout;
  std::vector<size_t> chosen;
  for (const auto& [budget, all] : pools_of(layout)) {
    std::map<size_t, double> noise;
    const auto worst_first = [&](size_t layer) { return -noise.at(layer); };
    std::vector<size_t> layers = all;
    for (const size_t layer : layers) {
      noise[layer] =
          own_noise(layout.layers[layer], draft.source, draft.encoded.encodings, statistics);
    }
    std::ranges::stable_sort(layers, {}, worst_first);
    layers.resize(std::min(layers.size(), kMostMeasured));

    std::vector<quantize::PairedLayer> measured;
    for (const size_t layer : layers) measured.push_back(models.layers[layer]);
    const auto impacts =
        measure_impacts(draft.source.model, draft.encoded, measured, evaluator.criterion(),
                        evaluator.samples().first(kSamples), host);
    double total = 0;
    for (size_t i = 0; i < layers.size(); ++i) total += noise.at(layers[i]) = noise_of(impacts[i]);

    std::ranges::stable_sort(layers, {}, worst_first);
    layers.resize(std::min(layers.size(), (all.size() + budget.one_in - 1) / budget.one_in));
    double left = total * budget.share_of_noise;
    for (size_t i = 0; i < layers.size() && left > 0; left -= noise.at(layers[i++])) {
      chosen.push_back(layers[i]);
    }
  }
  return chosen;
}

}  // namespace quantscope::search
