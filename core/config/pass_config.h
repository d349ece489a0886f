#pragma once

#include <string>

#include "core/base/files.h"
#include "core/config/quantize_request.h"
#include "core/passes/steps.h"

// ShapeShifter's configs, in YAML or JSON. These throw InputError.

namespace quantscope::config {

struct TransformPlan {
  std::string model;
  std::string output;  ///< empty if the config names none
  passes::PassSteps steps;
  Remarks remarks;
};

/// `config` is a path, or JSON itself.
TransformPlan read_transform_config(const std::string& config, const Files& files);

struct QuantizerPasses {
  passes::PassSteps before;
  passes::PassSteps after;
  std::string preprocessed_model;  ///< where to write it, or empty
};

/// Those of the request's file or template, and then those of its flags.
QuantizerPasses read_quantizer_passes(const QuantizeRequest& request, const Files& files);

}  // namespace quantscope::config
