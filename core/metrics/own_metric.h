#pragma once

#include "core/metrics/metric.h"
#include "core/metrics/task_choice.h"

namespace quantscope::metrics {

/// The metric's mean over the samples, which stands for all outputs. Adding to it throws InputError
/// for a value outside 0 to 1.
std::unique_ptr<Metric> metric_by(MetricFunction metric, const TaskEvidence& evidence);

}  // namespace quantscope::metrics
