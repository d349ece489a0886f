#pragma once

#include "native/ort/ort_api.h"

namespace quantscope::native {

/// Gives the sessions that set "session.use_env_allocators" their memory from plain malloc.
/// ONNX Runtime's own allocator calls posix_memalign, which in glibc cannot reuse a freed block of
/// the same size: over a deep model's layers, the heap would grow by every tensor.
void register_allocator(const Api& api, OrtEnv* env);

}  // namespace quantscope::native
