#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/runtime.h"
#include "core/config/provider_choice.h"

namespace quantscope::native {

/// Loads an ONNX Runtime library through its C API. Every session gets the operators of the
/// `custom_ops` libraries. Throws InputError if a library or the provider does not load.
std::unique_ptr<Runtime> load_onnx_runtime(
    const std::string& library, const std::vector<std::string>& custom_ops = {},
    const std::optional<config::ProviderChoice>& provider = {});

}  // namespace quantscope::native
