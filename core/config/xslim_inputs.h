#pragma once

#include "core/config/xslim_config.h"
#include "core/io/config.h"

namespace quantscope::config {

/// Turns the `input_parameters` of a config's `calibration_parameters` into data flags.
void read_xslim_inputs(const Files& files, const ConfigValue& calibration, XslimConfig& config);

}  // namespace quantscope::config
