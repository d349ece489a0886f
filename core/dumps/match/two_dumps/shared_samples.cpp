#include "core/dumps/match/two_dumps/shared_samples.h"

#include <algorithm>
#include <format>

namespace quantscope::dumps {
namespace {

SharedSample::Tensors by_key(const DumpSample& sample) {
  SharedSample::Tensors tensors;
  for (const DumpTensor& tensor : sample.tensors) tensors.emplace(tensor.key, &tensor);
  return tensors;
}

}  // namespace

std::vector<SharedSample> shared_samples(const Dump& reference, const Dump& candidate) {
  std::vector<SharedSample> shared;
  const auto add = [&](const DumpSample& a, const DumpSample& b) {
    const std::string& name = b.name.empty() ? a.name : b.name;
    shared.push_back(
        {name.empty() ? std::format("sample {}", shared.size()) : name, by_key(a), by_key(b)});
  };
  for (const DumpSample& sample : reference.samples) {
    const auto namesake = std::ranges::find(candidate.samples, sample.name, &DumpSample::name);
    if (namesake != candidate.samples.end()) add(sample, *namesake);
  }
  if (!shared.empty()) return shared;
  for (size_t i = 0; i < std::min(reference.samples.size(), candidate.samples.size()); ++i) {
    add(reference.samples[i], candidate.samples[i]);
  }
  return shared;
}

}  // namespace quantscope::dumps
