#pragma once

#include <onnxruntime_c_api.h>

#include <memory>
#include <string>

#include "core/base/runtime.h"

namespace quantscope::native {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// ONNX Runtime's C API, with exceptions and ownership.
class Api {
 public:
  /// What each version brought. Vendors' builds lag, so all but the first are optional.
  static constexpr uint32_t kOldest = 17;
  static constexpr uint32_t kWithPlugins = 22;
  static constexpr uint32_t kWithPlacement = 24;

  /// Throws InputError if the library is not a usable ONNX Runtime.
  explicit Api(const std::string& library);

  const OrtApi* operator->() const { return api_; }
  /// Functions that came after this version must not be called.
  uint32_t version() const { return version_; }
  /// Such as "1.24.1".
  const char* release() const { return release_; }

  /// Throws RuntimeError for a failure, and std::bad_alloc if the memory ran out.
  void check(OrtStatus* status) const;

  /// Calls a function whose last argument receives a new object.
  template <typename T, typename Function, typename... Arguments>
  Owned<T> create(void (*destroy)(T*), Function function, Arguments... arguments) const {
    T* object = nullptr;
    check(function(arguments..., &object));
    return {object, destroy};
  }

  /// A view of the tensor's elements, which must outlive it.
  Owned<OrtValue> wrap(const RawTensor& raw) const;
  /// Without a copy: the result keeps the value alive.
  RawTensor unwrap(const std::shared_ptr<OrtValue>& value) const;

 private:
  const OrtApi* api_ = nullptr;
  uint32_t version_ = 0;
  const char* release_ = nullptr;
};

}  // namespace quantscope::native
