#pragma once

#include <map>
#include <memory>

#include "core/samples/given_data.h"
#include "core/samples/images/aipp_file.h"
#include "core/samples/images/preprocessing.h"
#include "core/samples/source.h"

namespace quantscope::inline samples {

using AippByInput = std::map<const InputSpec*, Aipp>;

/// The blocks of the file, or none if `path` is empty. Refuses a block whose input gets no images.
AippByInput aipp_by_input(const Files& files, const std::string& path, Inputs inputs,
                          std::span<const InputSpec* const> image_inputs);

/// Each image becomes the frame that a host would send to the chip, and then goes through `aipp`.
/// Of `host`, the framing counts, and `bgr` makes frames of BGR or NV21.
std::unique_ptr<Source> open_images_through(const Aipp& aipp, const Files& files,
                                            const InputSpec& input, const GivenData& data,
                                            const Preprocessing& host, Remarks& remarks);

}  // namespace quantscope::inline samples
