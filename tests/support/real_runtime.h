#pragma once

#include "native/ort/onnx_runtime.h"

namespace quantscope {

/// The ONNX Runtime that the CLI uses, with the operator of custom_ops.cpp.
inline const Runtime& real_runtime() {
  // Never destroyed: the library's own exit handlers may run first.
  static const Runtime* const kRuntime =
      native::load_onnx_runtime(QUANTSCOPE_RUNTIME_PATH, {QUANTSCOPE_CUSTOM_OPS_PATH}).release();
  return *kRuntime;
}

}  // namespace quantscope
