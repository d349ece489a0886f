#include "core/metrics/own_metric.h"

#include <cmath>
#include <format>

#include "core/base/error.h"

namespace quantscope::metrics {
namespace {

class OwnMetric final : public Metric {
 public:
  OwnMetric(MetricFunction metric, const TaskEvidence& evidence) : metric_(std::move(metric)) {
    for (const OutputSketch& output : evidence.outputs) {
      outputs.push_back(names_.size());
      names_.push_back(output.name);
    }
  }

  void add(const Sample& /*sample*/, std::span<const Tensor> reference,
           std::span<const Tensor> candidate) override {
    const double score = metric_(by_name(reference), by_name(candidate));
    if (std::isnan(score) || score < 0 || score > 1) {
      throw InputError("metric", std::format("it returned {}", score),
                       "Return how far the two sides agree, from 0 to 1");
    }
    // Whole numbers add up the same however the samples are sharded.
    constexpr uint64_t kWhole = uint64_t{1} << 32;
    overlaps[0].both += static_cast<uint64_t>(std::llround(score * kWhole));
    overlaps[0].either += kWhole;
    scores.add(score);
  }

 private:
  TensorMap by_name(std::span<const Tensor> tensors) const {
    TensorMap named;
    for (const size_t index : outputs) named.emplace(names_[index], tensors[index]);
    return named;
  }

  MetricFunction metric_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<Metric> metric_by(MetricFunction metric, const TaskEvidence& evidence) {
  return std::make_unique<OwnMetric>(std::move(metric), evidence);
}

}  // namespace quantscope::metrics
