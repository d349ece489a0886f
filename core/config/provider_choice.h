#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace quantscope::config {

/// The execution provider that is to run the candidate.
struct ProviderChoice {
  std::string name;     ///< empty for none
  std::string library;  ///< a plug-in; empty for a provider that is built into the runtime
  std::map<std::string, std::string> options;
  std::optional<uint64_t> device;
};

}  // namespace quantscope::config
