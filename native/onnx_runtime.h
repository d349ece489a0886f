#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/runtime.h"

namespace quantscope {

/// Loads an ONNX Runtime library through its C API. Every session gets the operators of the
/// `custom_ops` libraries. Throws InputError if a library does not load.
std::unique_ptr<Runtime> load_onnx_runtime(const std::string& library,
                                           const std::vector<std::string>& custom_ops = {});

}  // namespace quantscope
