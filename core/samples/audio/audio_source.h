#pragma once

#include <memory>

#include "core/samples/given_data.h"
#include "core/samples/source.h"

namespace quantscope::inline samples {

/// Whether the input is shaped like a waveform or like Whisper's features.
bool may_take_audio(const InputSpec& input);

/// Each recording is cut into samples: windows of Whisper's features, frames of the input's fixed
/// length, or stretches of up to 30 s. The files and the inputs must outlive the result.
std::unique_ptr<Source> open_audio(const Files& files, Inputs inputs, const InputSpec& input,
                                   const GivenData& data, const DataOptions& options,
                                   Remarks& remarks);

}  // namespace quantscope::inline samples
