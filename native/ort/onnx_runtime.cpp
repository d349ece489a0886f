#include "native/ort/onnx_runtime.h"

#include <filesystem>
#include <mutex>

#include "core/base/error.h"
#include "core/base/optimizing_runtime.h"
#include "native/ort/execution_provider.h"
#include "native/ort/ort_api.h"
#include "native/ort/runtime_allocator.h"
#include "native/platform/disk_files.h"
#include "native/platform/new_folder.h"

namespace quantscope::native {
namespace {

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
    if (request.profile) {
      const std::filesystem::path prefix = profile_folder_.emplace().path() / "profile";
      api.check(api->EnableProfiling(options, prefix.c_str()));
    }
    session_ = api.create(api->ReleaseSession, api->CreateSessionFromArray, env,
                          request.model.data(), request.model.size(), options);
  }

  const OrtSession* handle() const { return session_.get(); }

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

  std::string end_profile() override {
    OrtAllocator* allocator = nullptr;
    api_.check(api_->GetAllocatorWithDefaultOptions(&allocator));
    char* name = nullptr;
    api_.check(api_->SessionEndProfiling(session_.get(), allocator, &name));
    const std::string path = name;
    allocator->Free(allocator, name);
    return path.empty() ? "" : read_all(*DiskFiles().open(path));
  }

 private:
  Api api_;
  std::optional<TemporaryFolder> profile_folder_;
  std::vector<NamedTensor> weights_;  ///< the session may go on reading them
  ValueList weight_values_;
  std::shared_ptr<OrtSession> session_;
};

/// Takes turns with all other sessions on the device: not every driver bears several callers.
class ProviderSession final : public Session {
 public:
  ProviderSession(std::unique_ptr<NativeSession> session, const ExecutionProvider& provider,
                  std::mutex& device)
      : session_(std::move(session)),
        placement_(provider.placement_in(session_->handle())),
        device_(device) {}
  ~ProviderSession() override {
    const std::scoped_lock lock(device_);
    session_.reset();
  }

  std::vector<RawTensor> run(std::span<const NamedTensor> inputs,
                             std::span<const std::string> outputs) const override {
    const std::scoped_lock lock(device_);
    return session_->run(inputs, outputs);
  }
  std::optional<Placement> placement() const override { return placement_; }

 private:
  std::unique_ptr<NativeSession> session_;
  std::optional<Placement> placement_;
  std::mutex& device_;
};

class NativeRuntime final : public OptimizingRuntime {
 public:
  NativeRuntime(Api api, const std::vector<std::string>& custom_ops,
                const std::optional<config::ProviderChoice>& provider)
      : api_(api),

        env_(api.create(api->ReleaseEnv, api->CreateEnv, ORT_LOGGING_LEVEL_FATAL, "quantscope")),
        options_(api.create(api->ReleaseSessionOptions, api->CreateSessionOptions)),
        has_custom_ops_(!custom_ops.empty()) {
    api.check(api->DisableTelemetryEvents(env_.get()));
    register_allocator(api, env_.get());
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
    if (provider) provider_.emplace(api, env_.get(), *provider);
  }

  std::string description() const override { return std::string("ONNX Runtime ") + api_.release(); }

  bool is_native() const override { return true; }

  std::optional<Provider> provider() const override {
    return provider_ ? std::optional(provider_->description()) : std::nullopt;
  }

  std::unique_ptr<Session> create_session(const SessionRequest& request) const override {
    const auto options =
        api_.create(api_->ReleaseSessionOptions, api_->CloneSessionOptions, options_.get());
    api_.check(api_->SetSessionGraphOptimizationLevel(
        options.get(), request.optimize ? ORT_ENABLE_ALL : ORT_DISABLE_ALL));
    for (const auto& [key, value] : request.config) {
      api_.check(api_->AddSessionConfigEntry(options.get(), key.c_str(), value.c_str()));
    }
    if (!request.on_provider) {
      api_.check(api_->AddSessionConfigEntry(options.get(), "session.use_env_allocators", "1"));
    }
    const auto create = [&] {
      return std::make_unique<NativeSession>(api_, env_.get(), options.get(), request);
    };
    if (!request.on_provider && !has_custom_ops_) return create();
    // Sessions enter custom domains in a global table, and two that do so at once collide.
    const std::scoped_lock lock(turn_);
    if (!request.on_provider) return create();
    provider_.value().add_to(options.get());
    return std::make_unique<ProviderSession>(create(), *provider_, turn_);
  }

  void optimize(const SessionRequest& request, const Read& read) const override {
    const TemporaryFolder folder;
    const std::string path = folder.path() / "optimized.onnx";
    const auto options =
        api_.create(api_->ReleaseSessionOptions, api_->CloneSessionOptions, options_.get());
    api_.check(api_->SetSessionGraphOptimizationLevel(options.get(), ORT_ENABLE_BASIC));
    api_.check(api_->SetOptimizedModelFilePath(options.get(), path.c_str()));
    api_.check(api_->AddSessionConfigEntry(
        options.get(), "session.optimized_model_external_initializers_file_name", "weights"));
    // Making the session writes the file.
    std::ignore = NativeSession(api_, env_.get(), options.get(), request);
    read(DiskFiles(), path);
  }

 private:
  Api api_;

  Owned<OrtEnv> env_;
  Owned<OrtSessionOptions> options_;  ///< what all sessions share
  std::optional<ExecutionProvider> provider_;
  bool has_custom_ops_;
  mutable std::mutex turn_;  ///< for what may not happen on two threads at once
};

}  // namespace

std::unique_ptr<Runtime> load_onnx_runtime(const std::string& library,
                                           const std::vector<std::string>& custom_ops,
                                           const std::optional<config::ProviderChoice>& provider) {
  return std::make_unique<NativeRuntime>(Api(library), custom_ops, provider);
}

}  // namespace quantscope::native
