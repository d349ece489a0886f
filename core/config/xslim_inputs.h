#pragma once

#include "core/config/xslim_config.h"
#include "core/io/config_object.h"

namespace quantscope::config {

/// Turns the `input_parameters` of a config's `calibration_parameters` into data flags.
void read_xslim_inputs(const Files& files, const ConfigObject& calibration, XslimConfig& config);

}  // namespace quantscope::config
