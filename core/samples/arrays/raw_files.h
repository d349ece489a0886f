#pragma once

#include <string_view>
#include <vector>

#include "core/samples/data_file.h"

namespace quantscope::inline samples {

/// Takes ":TYPE", ":nhwc" and ":nchw" off the end of a value of --data.
RawFormat take_raw_format(std::string_view& value);

/// The files, with a type and a layout for each raw one whose flag gave none. Throws InputError
/// for one that fits two types.
std::vector<DataFile> with_raw_formats(const SampleContext& context, const InputSpec& input,
                                       std::vector<DataFile> files);

/// Whether the file is NHWC and the input NCHW, or the reverse.
bool is_in_other_order(const DataFile& file, const InputSpec& input);

}  // namespace quantscope::inline samples
