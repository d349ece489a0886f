#pragma once

#include <memory>

#include "core/samples/given_data.h"
#include "core/samples/images/preprocessing.h"
#include "core/samples/source.h"

namespace quantscope::inline samples {

/// Images are decoded, framed and normalized as they are loaded; a sample is one batch of them.
std::unique_ptr<Source> open_images(const Files& files, const InputSpec& input,
                                    const GivenData& data, const Preprocessing& preprocessing,
                                    Remarks& remarks);

}  // namespace quantscope::inline samples
