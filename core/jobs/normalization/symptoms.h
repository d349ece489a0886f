// Signs in a float model that its images are not on the scale that it was trained on. Each
// function returns a clause that describes one, if there is one.

#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/base/runtime.h"
#include "core/graph/graph.h"

namespace quantscope::jobs {

/// Signs that no correctly fed model shows. They take only the model's first layer.
std::optional<std::string> clear_symptom(const Model& model, std::span<const TensorMap> samples,
                                         const Runtime& runtime);

/// Rather large or small values, which a few models have by design. They count against a
/// normalization that was taken from an encoding, but not against the user's flags.
std::optional<std::string> likely_symptom(const Model& model, std::span<const TensorMap> samples,
                                          const Runtime& runtime);

}  // namespace quantscope::jobs
