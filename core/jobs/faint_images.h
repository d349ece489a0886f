#pragma once

#include <optional>
#include <string>

#include "core/base/runtime.h"
#include "core/graph/graph.h"
#include "core/samples/samples.h"

namespace quantscope {

/// A warning if the first few samples look like images that are 255 times too small for the model.
std::optional<std::string> warning_of_faint_images(const Model& model, const Samples& samples,
                                                   const Runtime& runtime);

}  // namespace quantscope
