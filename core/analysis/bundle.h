#pragma once

#include <memory>
#include <string>

#include "core/analysis/analysis.h"
#include "core/base/files.h"

namespace quantscope::inline analysis {

/// A whole analysis as the bytes of a .qscope file: a zip of versioned JSON and npy arrays.
std::string write_bundle(const Analysis& analysis);
/// `name` is what errors call the file.
Analysis read_bundle(std::shared_ptr<const File> bundle, const std::string& name);

}  // namespace quantscope::inline analysis
