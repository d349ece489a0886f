#include "native/cli/commands/local_host.h"

#include "native/platform/machine.h"

namespace quantscope::native {

LocalHost::LocalHost(const config::CommonArguments& common, const DiskFiles& files,
                     const Caller& caller)
    : files_(files),
      caller_(caller),
      threads_(common.threads.value_or(usable_cores())),
      memory_(common.memory.value_or(usable_memory() / 4)),
      quiet_(common.quiet) {
  if (caller.owns_process()) diverted_.emplace();
  for (const std::string& library : common.custom_ops) files.open(library);
  runtime_ = load_onnx_runtime(
      common.runtime.value_or(caller.runtime_library()), common.custom_ops,
      common.provider.name.empty() ? std::nullopt : std::optional(common.provider));
}

}  // namespace quantscope::native
