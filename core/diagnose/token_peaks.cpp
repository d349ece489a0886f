#include "core/diagnose/token_peaks.h"

#include <algorithm>
#include <cmath>

#include "core/diagnose/causes/thresholds.h"
#include "core/graph/transformer/masks.h"
#include "core/run/padding.h"
#include "core/run/segments.h"
#include "core/run/tap.h"
#include "core/samples/text/language.h"
#include "core/samples/text/token_inputs.h"

namespace quantscope::diagnose {
namespace {

constexpr size_t kSamplesForPeaks = 4;
constexpr size_t kMostTokensNamed = 3;

struct Peak {
  float magnitude;
  int64_t id;
  bool is_first;
};

std::vector<std::string> rounded_activations(const quantize::EditablePair& models) {
  const NameSet masked = masked_tensors(models.graph());
  NameSet wanted;
  for (const quantize::RangeGroup& group : models.groups) wanted.insert(group.tensors[0]);
  for (const Node& node : models.graph().nodes) {
    if (models.given.encodings.is_dynamic(node.outputs[0])) wanted.insert(node.input(0));
  }
  std::vector<std::string> tensors = tensors_in_order(models.graph());
  std::erase_if(tensors, [&](const std::string& name) {
    return !wanted.contains(name) || masked.contains(name);
  });
  return tensors;
}

/// Only from a tensor of tokens by features.
void add_peaks(const Tensor& tensor, const std::vector<std::vector<int64_t>>& rows,
               std::vector<Peak>& peaks) {
  size_t tokens = 0;
  for (const std::vector<int64_t>& row : rows) tokens += row.size();
  if (tensor.type() != ElementType::float32 || tensor.rank() < 2 || tensor.rank() > 3 ||
      tensor.size() == 0 || tensor.size() != tokens * tensor.shape().back())
    return;
  std::span<const float> rest = tensor.values<float>();
  for (const std::vector<int64_t>& row : rows) {
    for (size_t at = 0; at < row.size(); ++at, rest = rest.subspan(tensor.shape().back())) {
      const auto [low, high] = std::ranges::minmax(rest.first(tensor.shape().back()));
      if (std::isfinite(high - low)) peaks.push_back({std::max(-low, high), row[at], at == 0});
    }
  }
}

TokenPeaks summarize(std::vector<Peak> peaks, const Language& language) {
  std::ranges::stable_sort(peaks, std::greater(), &Peak::magnitude);
  TokenPeaks found{peaks[peaks.size() / 2].magnitude, peaks[0].magnitude, 0, peaks.size()};
  for (const Peak& peak : peaks) {
    if (!(peak.magnitude > kOutlierTokenFactor * found.usual)) break;
    ++found.count;
    const bool is_special = language.tokenizer && language.tokenizer->is_special(peak.id);
    std::string name =
        peak.is_first && !is_special ? "the first token" : language.name_of_token(peak.id);
    if (found.tokens.size() < kMostTokensNamed && std::ranges::count(found.tokens, name) == 0)
      found.tokens.push_back(std::move(name));
  }
  return found;
}

}  // namespace

ByName<TokenPeaks> find_token_peaks(const quantize::EditablePair& models, const SampleSet& samples,
                                    const Host& host) {
  const std::shared_ptr<const Language> language = samples.load(0).language;
  const std::vector<std::string> tensors =
      language ? rounded_activations(models) : std::vector<std::string>();
  if (tensors.empty()) return {};
  const Tap tap(models.exact, tensors, {.segment_bytes = kHandySegment}, host);
  const Padding padding(tap.runner(), tensors);
  ByName<std::vector<Peak>> peaks;
  for (size_t index = 0; index < std::min(samples.size(), kSamplesForPeaks); ++index) {
    const Sample sample = samples.load(index);
    const Padding::Filter real_part = padding.in(sample.inputs);
    const std::vector<std::vector<int64_t>> rows = real_tokens(sample.inputs);
    tap.run(sample, [&](const std::string& name, const Tensor& tensor) {
      add_peaks(real_part(name, tensor), rows, peaks[name]);
    });
  }
  ByName<TokenPeaks> found;
  for (auto& [name, all] : peaks) {
    if (all.empty()) continue;
    TokenPeaks own = summarize(std::move(all), *language);
    if (own.count > 0 && own.usual > 0) found.emplace(name, std::move(own));
  }
  return found;
}

}  // namespace quantscope::diagnose
