#include "native/onnx_runtime.h"

#include <dlfcn.h>
#include <onnxruntime_c_api.h>

#include <cstdlib>
#include <filesystem>

#include "core/base/error.h"
#include "core/tensor/tensor.h"

namespace quantscope {
namespace {

/// The oldest that has all we call: vendors' builds lag behind.
constexpr uint32_t kApiVersion = 17;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// The C API, with exceptions and ownership.
class Api {
 public:
  explicit Api(const OrtApi& api) : api_(api) {}

  const OrtApi* operator->() const { return &api_; }

  void check(OrtStatus* status) const {
    if (!status) return;
    const Owned<OrtStatus> owned(status, api_.ReleaseStatus);
    throw RuntimeError(api_.GetErrorMessage(status));
  }

  /// Calls a function whose last argument receives a new object.
  template <typename T, typename Function, typename... Arguments>
  Owned<T> create(void (*release)(T*), Function function, Arguments... arguments) const {
    T* object = nullptr;
    check(function(arguments..., &object));
    return {object, release};
  }

  /// A view of the tensor's elements, which must outlive it.
  Owned<OrtValue> wrap(const RawTensor& raw) const {
    const auto memory = create(api_.ReleaseMemoryInfo, api_.CreateCpuMemoryInfo, OrtDeviceAllocator,
                               OrtMemTypeDefault);
    return create(api_.ReleaseValue, api_.CreateTensorWithDataAsOrtValue, memory.get(),
                  const_cast<std::byte*>(raw.data.get()), Tensor(raw).bytes().size(),
                  raw.shape.data(), raw.shape.size(),
                  static_cast<ONNXTensorElementDataType>(raw.element_type));
  }

  /// Without a copy: the result keeps the value alive.
  RawTensor unwrap(const std::shared_ptr<OrtValue>& value) const {
    int is_tensor = 0;
    if (value) check(api_.IsTensor(value.get(), &is_tensor));
    if (is_tensor == 0) return {};
    const auto info =
        create(api_.ReleaseTensorTypeAndShapeInfo, api_.GetTensorTypeAndShape, value.get());
    ONNXTensorElementDataType type{};
    check(api_.GetTensorElementType(info.get(), &type));
    if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) return {};
    size_t rank = 0;
    check(api_.GetDimensionsCount(info.get(), &rank));
    Shape shape(rank);
    check(api_.GetDimensions(info.get(), shape.data(), rank));
    void* data = nullptr;
    check(api_.GetTensorMutableData(value.get(), &data));
    return {type, std::move(shape), {value, static_cast<const std::byte*>(data)}};
  }

 private:
  const OrtApi& api_;
};

/// Names and values side by side, as the C API takes them.
struct ValueList {
  ValueList(const Api& api, std::span<const NamedTensor> tensors) {
    for (const NamedTensor& each : tensors) {
      names.push_back(each.name.c_str());
      values.push_back(owned.emplace_back(api.wrap(each.tensor)).get());
    }
  }

  std::vector<const char*> names;
  std::vector<const OrtValue*> values;
  std::vector<Owned<OrtValue>> owned;
};

class NativeSession final : public Session {
 public:
  NativeSession(Api api, const OrtEnv* env, OrtSessionOptions* options,
                const SessionRequest& request)
      : api_(api), weights_(request.weights), weight_values_(api, weights_) {
    api.check(api->AddExternalInitializers(options, weight_values_.names.data(),
                                           weight_values_.values.data(), weights_.size()));
    session_ = api.create(api->ReleaseSession, api->CreateSessionFromArray, env,
                          request.model.data(), request.model.size(), options);
  }

  std::vector<RawTensor> run(std::span<const NamedTensor> inputs,
                             std::span<const std::string> outputs) const override {
    const ValueList fed(api_, inputs);
    std::vector<const char*> names;
    for (const std::string& name : outputs) names.push_back(name.c_str());
    std::vector<OrtValue*> values(outputs.size());
    api_.check(api_->Run(session_.get(), nullptr, fed.names.data(), fed.values.data(),
                         inputs.size(), names.data(), names.size(), values.data()));
    std::vector<std::shared_ptr<OrtValue>> owned;
    for (OrtValue* value : values) owned.emplace_back(value, api_->ReleaseValue);
    std::vector<RawTensor> tensors;
    for (const auto& value : owned) tensors.push_back(api_.unwrap(value));
    return tensors;
  }

 private:
  Api api_;
  std::vector<NamedTensor> weights_;  ///< the session may go on reading them
  ValueList weight_values_;
  std::shared_ptr<OrtSession> session_;
};

class NativeRuntime final : public Runtime {
 public:
  NativeRuntime(Api api, std::string version, const std::vector<std::string>& custom_ops)
      : api_(api),
        version_(std::move(version)),
        env_(api.create(api->ReleaseEnv, api->CreateEnv, ORT_LOGGING_LEVEL_FATAL, "quantscope")),
        options_(api.create(api->ReleaseSessionOptions, api->CreateSessionOptions)) {
    api.check(api->DisableTelemetryEvents(env_.get()));
    OrtSessionOptions* options = options_.get();
    api.check(api->SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_FATAL));
    // Samples are spread over the cores, which scales better than splitting operators.
    api.check(api->SetIntraOpNumThreads(options, 1));
    // An arena for each session would keep every session's peak, long after its tensors are freed.
    api.check(api->DisableCpuMemArena(options));
    api.check(api->DisableMemPattern(options));
    for (const std::string& library : custom_ops) {
      try {
        const std::string path = std::filesystem::absolute(library);
        api.check(api->RegisterCustomOpsLibrary_V2(options, path.c_str()));
      } catch (const RuntimeError& error) {
        throw InputError(library,
                         std::string("it does not load as custom operators: ") + error.what(),
                         "Give --custom-ops a shared library that exports RegisterCustomOps");
      }
    }
  }

  std::string description() const override { return "ONNX Runtime " + version_; }

  std::unique_ptr<Session> create_session(const SessionRequest& request) const override {
    const auto options =
        api_.create(api_->ReleaseSessionOptions, api_->CloneSessionOptions, options_.get());
    api_.check(api_->SetSessionGraphOptimizationLevel(
        options.get(), request.optimize ? ORT_ENABLE_ALL : ORT_DISABLE_ALL));
    for (const auto& [key, value] : request.config) {
      api_.check(api_->AddSessionConfigEntry(options.get(), key.c_str(), value.c_str()));
    }
    return std::make_unique<NativeSession>(api_, env_.get(), options.get(), request);
  }

 private:
  Api api_;
  std::string version_;
  Owned<OrtEnv> env_;
  Owned<OrtSessionOptions> options_;  ///< what all sessions share
};

}  // namespace

std::unique_ptr<Runtime> load_onnx_runtime(const std::string& library,
                                           const std::vector<std::string>& custom_ops) {
  // Some builds report usage to their maker as they load. Models and data stay on this machine.
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  // Never unloaded: it leaves threads and exit handlers behind.
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto entry =
      handle ? reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(handle, "OrtGetApiBase")) : nullptr;
  if (!entry) {
    throw InputError(library, std::string("ONNX Runtime does not load: ") + dlerror(),
                     "Keep the lib folder beside the program's bin folder");
  }
  const std::string version = entry()->GetVersionString();
  const OrtApi* api = entry()->GetApi(kApiVersion);
  if (!api) {
    throw InputError(library, "it is ONNX Runtime " + version, "Use version 1.17 or later");
  }
  return std::make_unique<NativeRuntime>(Api(*api), version, custom_ops);
}

}  // namespace quantscope
