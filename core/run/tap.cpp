#include "core/run/tap.h"

#include <numeric>

#include "core/run/failures.h"
#include "core/run/unsigned_pairs.h"

namespace quantscope::inline run {

Tap::Tap(const Model& model, std::vector<std::string> wanted, RunOptions options, const Host& host)
    : model_(model), wanted_(std::move(wanted)) {
  const std::vector<uint64_t> sizes = estimate_bytes(model.graph, wanted_);
  const uint64_t per_sample = std::accumulate(sizes.begin(), sizes.end(), uint64_t{1});
  if (!options.on_provider) {
    threads_ = static_cast<size_t>(
        std::clamp<uint64_t>(host.tensor_memory / per_sample, 1, host.workers.count()));
  }
  if (per_sample > host.tensor_memory)
    options.segment_bytes = std::min(options.segment_bytes, host.tensor_memory / 2);
  const NameSet pairs = options.fusion ? lone_signed_pairs(model.graph) : NameSet();
  runner_ =
      std::make_unique<Runner>(host.runtime, with_unsigned_pairs(model, pairs), wanted_, options);
}

std::vector<std::string> Tap::run(const Sample& sample, const Visit& visit) const {
  std::vector<std::string> others;
  Runner::Pass pass(*runner_, sample.inputs);
  // Even if an input comes first: a visit may wait for another thread's.
  blaming(model_, sample.name, [&] { pass.start(); });
  for (const std::string& name : wanted_) {
    const Tensor tensor = blaming(model_, sample.name, [&] { return pass.get(name); });
    pass.drop(name);
    is_numeric(tensor.type()) ? visit(name, tensor) : others.push_back(name);
  }
  return others;
}

}  // namespace quantscope::inline run
