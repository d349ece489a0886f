#pragma once

#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/io/archives/zip.h"
#include "core/samples/remarks.h"
#include "core/side_files/side_file.h"

namespace quantscope::jobs {

/// The model with the encodings of a side file, which overrule any of its own. Throws InputError.
EncodedModel with_encodings_from(const std::string& path, const Model& model,
                                 const targets::Target& target, const Host& host, Remarks& remarks);

/// By file name: the side file for `path` and, if it does not fit the `given` model, the float
/// model that it does fit.
std::vector<NamedBytes> side_files_for(const std::string& path, const EncodedModel& encoded,
                                       const Model& given, Remarks& remarks);

}  // namespace quantscope::jobs
