#pragma once

#include <memory>

#include "core/samples/given_data.h"
#include "core/samples/source.h"

namespace quantscope::inline samples {

/// Arrays are fed as they are, one sample at a time. Every file's shape is checked here, and its
/// values when it is loaded.
std::unique_ptr<Source> open_arrays(const SampleContext& context, const InputSpec& input,
                                    const GivenData& data, Remarks& remarks);

}  // namespace quantscope::inline samples
