#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/jobs/compare_job.h"
#include "native/onnx_runtime.h"

namespace quantscope {

/// The flags that every command takes.
struct CommonArguments {
  std::optional<size_t> threads;
  std::optional<uint64_t> memory;
  std::vector<std::string> custom_ops;
  std::optional<std::string> runtime;
  ProviderChoice provider;  ///< none if it has no name
  std::vector<std::string> fail_if;
  bool quiet = false;
  bool json = false;
  bool detail = false;
};

struct CompareArguments {
  CommonArguments common;
  CompareRequest request;
  std::optional<std::string> output;
};

/// Nothing after printing the help or the version. Throws InputError for bad usage.
std::optional<CompareArguments> parse_arguments(int count, const char* const* words);

}  // namespace quantscope
