#pragma once

#include <optional>

#include "core/dumps/replay/dump_data.h"
#include "core/metrics/task_choice.h"

namespace quantscope::dumps {

struct DumpComparison {
  const SteppedModel& model;
  const Dump& dump;
  const DumpAlignment& alignment;
  const DumpData& data;
  metrics::TaskChoice task;
};

/// Runs the model on every sample, and replays each layer on the device's own inputs. The result
/// has every measurement, and no verdict yet.
Analysis measure(const DumpComparison& comparison, const Workers& workers, Progress& progress);

}  // namespace quantscope::dumps
