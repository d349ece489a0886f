#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/runtime.h"

namespace quantscope {

struct ProviderChoice {
  std::string name;
  std::string library;  ///< a plug-in; empty for a provider that is built into the runtime
  std::map<std::string, std::string> options;
  std::optional<size_t> device;
};

/// Loads an ONNX Runtime library through its C API. Every session gets the operators of the
/// `custom_ops` libraries. Throws InputError if a library or the provider does not load.
std::unique_ptr<Runtime> load_onnx_runtime(const std::string& library,
                                           const std::vector<std::string>& custom_ops = {},
                                           const std::optional<ProviderChoice>& provider = {});

}  // namespace quantscope
