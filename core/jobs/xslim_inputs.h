#pragma once

#include "core/io/config.h"
#include "core/jobs/xslim_config.h"

namespace quantscope::jobs {

/// Turns the `input_parameters` of a config's `calibration_parameters` into data flags.
void read_xslim_inputs(const Files& files, const ConfigValue& calibration, XslimConfig& config);

}  // namespace quantscope::jobs
