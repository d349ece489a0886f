#include <format>

#include "core/base/error.h"
#include "core/base/version.h"
#include "native/commands.h"

namespace quantscope {

bool run_command(const VersionArguments& /*arguments*/, Caller& caller) {
  caller.print(std::format("quantscope {}\n", version()));
  try {
    caller.print(load_onnx_runtime(caller.runtime_library(), {}, std::nullopt)->description() +
                 "\n");
  } catch (const InputError& error) {
    // --runtime may still name one that loads.
    caller.tell(error.what());
  }
  return true;
}

}  // namespace quantscope
