// A side file holds scales and no weights, so it fits only the float model with the weights for
// which those scales were chosen.

#pragma once

#include <optional>

#include "core/encodings/encodings.h"

namespace quantscope::side_files {

/// The float model that gives `encoded` together with its side file. Nothing if `given` does too.
std::optional<Model> float_model_for(const EncodedModel& encoded, const Model& given);

}  // namespace quantscope::side_files
