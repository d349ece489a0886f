#include "core/analysis/changes.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "core/analysis/audit_summary.h"

namespace quantscope::inline analysis {

std::vector<std::optional<size_t>> counterparts(const Analysis& before, const Analysis& after) {
  std::map<std::string_view, size_t> by_tensor;
  for (size_t i = 0; i < before.layers.size(); ++i) by_tensor.emplace(before.layers[i].tensor, i);
  std::vector<std::optional<size_t>> indices;
  for (const LayerResult& layer : after.layers) {
    const auto found = by_tensor.find(layer.tensor);
    indices.push_back(found == by_tensor.end() ? std::nullopt : std::optional(found->second));
  }
  return indices;
}

bool are_of_one_model(const Analysis& before, const Analysis& after) {
  if (before.verdict.status == Status::unmeasured || after.verdict.status == Status::unmeasured) {
    return false;
  }
  const std::string& earlier = before.provenance.reference.fingerprint;
  const std::string& later = after.provenance.reference.fingerprint;
  if (is_audit(before) != is_audit(after) ||
      (!earlier.empty() && !later.empty() && earlier != later))
    return false;
  const auto shared = static_cast<size_t>(std::ranges::count_if(
      counterparts(before, after), [](std::optional<size_t> index) { return index.has_value(); }));
  return shared > 0 && 2 * shared >= std::min(before.layers.size(), after.layers.size());
}

}  // namespace quantscope::inline analysis
