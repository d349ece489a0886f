#include "native/ort/ort_api.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/runtime_failure.h"
#include "core/base/strings.h"
#include "core/tensor/tensor.h"

namespace quantscope::native {

Api::Api(const std::string& library) {
  // Some builds report usage to their maker as they load. Models and data stay on this machine.
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  // Never unloaded: it leaves threads and exit handlers behind.
  void* handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto entry =
      handle ? reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(handle, "OrtGetApiBase")) : nullptr;
  if (!entry) {
    throw InputError(library, std::string("it does not load as ONNX Runtime: ") + dlerror(),
                     "Name a libonnxruntime.so with --runtime, or keep the lib folder beside the "
                     "program's bin folder");
  }
  release_ = entry()->GetVersionString();
  // Release 1.N has the API version N, and complains on stderr if it is asked for a later one.
  const std::vector<std::string_view> parts = split(release_, '.');
  const int64_t minor =
      parts[0] == "1" && parts.size() > 1 ? parse_integer(parts[1]).value_or(0) : kWithPlacement;
  version_ = static_cast<uint32_t>(std::clamp<int64_t>(minor, kOldest, kWithPlacement));
  api_ = entry()->GetApi(version_);
  if (!api_) {
    throw InputError(library, std::string("it is ONNX Runtime ") + release_, "Use 1.17 or later");
  }
}

void Api::check(OrtStatus* status) const {
  if (!status) return;
  const Owned<OrtStatus> owned(status, api_->ReleaseStatus);
  throw_runtime_failure(api_->GetErrorMessage(status));
}

Owned<OrtValue> Api::wrap(const RawTensor& raw) const {
  const auto memory = create(api_->ReleaseMemoryInfo, api_->CreateCpuMemoryInfo, OrtDeviceAllocator,
                             OrtMemTypeDefault);
  return create(api_->ReleaseValue, api_->CreateTensorWithDataAsOrtValue, memory.get(),
                const_cast<std::byte*>(raw.data.get()), Tensor(raw).bytes().size(),
                raw.shape.data(), raw.shape.size(),
                static_cast<ONNXTensorElementDataType>(to_runtime_number(Tensor(raw).type())));
}

RawTensor Api::unwrap(const std::shared_ptr<OrtValue>& value) const {
  int is_tensor = 0;
  if (value) check(api_->IsTensor(value.get(), &is_tensor));
  if (is_tensor == 0) return {};
  const auto info =
      create(api_->ReleaseTensorTypeAndShapeInfo, api_->GetTensorTypeAndShape, value.get());
  ONNXTensorElementDataType type{};
  check(api_->GetTensorElementType(info.get(), &type));
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) return {};
  size_t rank = 0;
  check(api_->GetDimensionsCount(info.get(), &rank));
  Shape shape(rank);
  check(api_->GetDimensions(info.get(), shape.data(), rank));
  void* data = nullptr;
  check(api_->GetTensorMutableData(value.get(), &data));
  return {static_cast<int>(element_type_from_runtime(type)),
          std::move(shape),
          {value, static_cast<const std::byte*>(data)}};
}

}  // namespace quantscope::native
