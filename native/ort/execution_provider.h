#pragma once

#include <optional>
#include <string>
#include <vector>

#include "native/ort/onnx_runtime.h"
#include "native/ort/ort_api.h"

namespace quantscope::native {

/// A vendor's provider, built into the runtime or loaded as a plug-in.
class ExecutionProvider {
 public:
  /// Throws InputError, with those that are present, if there is no such provider or device.
  ExecutionProvider(Api api, OrtEnv* env, const config::ProviderChoice& choice);

  const Provider& description() const { return description_; }
  void add_to(OrtSessionOptions* options) const;
  /// Nothing if the runtime is too old to tell.
  std::optional<Placement> placement_in(const OrtSession* session) const;

 private:
  std::vector<const OrtEpDevice*> devices() const;
  std::vector<std::string> built_in() const;
  void load_plugin(const config::ProviderChoice& choice);
  void choose_built_in(const config::ProviderChoice& choice);

  Api api_;
  OrtEnv* env_;
  Provider description_;
  const OrtEpDevice* plugin_device_ = nullptr;
};

}  // namespace quantscope::native
