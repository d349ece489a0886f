#include "core/search/as_deployed.h"

#include <algorithm>
#include <array>

#include "core/align/input_bridge.h"
#include "core/base/error.h"
#include "core/graph/nested.h"
#include "core/graph/operators.h"
#include "core/run/failures.h"
#include "core/search/cost.h"
#include "core/search/timed_model.h"

namespace quantscope::search {
namespace {

/// The kernels of one machine differ from the standard in every sample, or in none.
constexpr size_t kSamplesAsDeployed = 8;

bool is_a_float_product(std::string_view op_type) {
  for (const std::string_view prefix : {"Nhwc", "Fused"}) {
    if (op_type.starts_with(prefix)) op_type.remove_prefix(prefix.size());
  }
  return multiplies_matrices(op_type) || is_one_of(op_type, {"LSTM", "GRU", "RNN", "Attention"});
}

void add_profile(std::span<const KernelCall> calls, AsDeployed& deployed) {
  ByName<ImpactShare> operators;
  NameSet nodes;
  double all = 0;
  for (const auto& [node, op_type, microseconds] : calls) {
    // The time of an If or a Loop includes its body's kernels, which are listed too.
    if (is_control_flow({.op_type = op_type})) continue;
    ImpactShare& share = operators.try_emplace(op_type, op_type).first->second;
    share.share += microseconds;
    all += microseconds;
    if (!nodes.insert(node).second) continue;
    ++share.layers;
    if (is_a_float_product(op_type)) deployed.float_nodes.push_back(node);
  }
  for (auto& [op_type, share] : operators) {
    share.share /= std::max(all, 1.0);
    deployed.time_by_operator.push_back(std::move(share));
  }
  std::ranges::stable_sort(deployed.time_by_operator, std::greater(), &ImpactShare::share);
}

void add_times(const Deployment& deployment, const TensorMap& inputs, const Runtime& runtime,
               AsDeployed& deployed) {
  const align::InputBridge bridge(deployment.reference, deployment.quantized);
  TimedModel reference(deployment.reference, inputs, runtime);
  TimedModel candidate(deployment.quantized, bridge.for_candidate(inputs), runtime, true);
  add_profile(candidate.profile(), deployed);
  TimedModel::time(std::array{&reference, &candidate});
  deployed.reference_ms = reference.fastest_ms();
  deployed.candidate_ms = candidate.fastest_ms();
}

void add_scores(const Deployment& deployment, const Samples& samples, const Host& host,
                AsDeployed& deployed) {
  const Evaluator evaluator(criterion_for(deployment, samples.load(0), host),
                            SampleSet::first_of(samples, kSamplesAsDeployed, host),
                            "Running as deployed", host);
  deployed.samples = evaluator.samples().size();
  deployed.standard_db = evaluator.score(deployment.quantized).sqnr_db;
  deployed.deployed_db = evaluator.score(deployment.quantized, {.fusion = true}).sqnr_db;
}

}  // namespace

AsDeployed measure_as_deployed(const Deployment& deployment, const Samples& samples,
                               const Host& host) {
  AsDeployed deployed{weight_bytes(deployment.reference.graph),
                      weight_bytes(deployment.quantized.graph)};
  const bool is_for_a_chip = deployment.target && !deployment.target->is_processor();
  if (is_for_a_chip || host.runtime.provider() || !host.runtime.is_native()) return deployed;
  host.progress.report("Running as deployed", 0, 0);
  try {
    add_times(deployment, samples.load(0).inputs, host.runtime, deployed);
    add_scores(deployment, samples, host, deployed);
  } catch (const RuntimeError& error) {
    deployed.failure = gist_of(error);
  } catch (const InputError& error) {
    deployed.failure = error.cause();
  }
  return deployed;
}

}  // namespace quantscope::search
