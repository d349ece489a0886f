#include "native/ort/execution_provider.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"

namespace quantscope::native {
namespace {

constexpr std::string_view kSuffix = "ExecutionProvider";

std::string short_name(std::string_view name) {
  const bool suffixed = lower_case(name).ends_with(lower_case(kSuffix));
  return std::string(name.substr(0, name.size() - (suffixed ? kSuffix.size() : 0)));
}

/// The call that appends a provider spells some names otherwise than the list of providers does.
/// Only recent runtimes take the full name there too.
std::string name_to_append(const std::string& listed) {
  constexpr auto kSpellings = std::to_array<std::string_view>(
      {"AZURE", "DML", "JS", "NvTensorRtRtx", "WEBNN", "WebGPU", "XNNPACK"});
  const auto found = std::ranges::find(kSpellings, lower_case(listed), lower_case);
  return found == kSpellings.end() ? listed : std::string(*found);
}

/// Options as the C API takes them.
struct KeysAndValues {
  explicit KeysAndValues(const Provider& provider) {
    for (const auto& [key, value] : provider.options) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }

  std::vector<const char*> keys;
  std::vector<const char*> values;
};

}  // namespace

ExecutionProvider::ExecutionProvider(Api api, OrtEnv* env, const config::ProviderChoice& choice)
    : api_(api), env_(env), description_{short_name(choice.name), choice.options} {
  if (choice.library.empty()) {
    choose_built_in(choice);
  } else {
    load_plugin(choice);
  }
  // Most providers check their options as they are added.
  try {
    add_to(api.create(api->ReleaseSessionOptions, api->CreateSessionOptions).get());
  } catch (const RuntimeError& error) {
    throw InputError("--provider " + choice.name, std::string("it does not start: ") + error.what(),
                     "Check --provider-option, --device and the vendor's drivers");
  }
}

std::vector<const OrtEpDevice*> ExecutionProvider::devices() const {
  const OrtEpDevice* const* first = nullptr;
  size_t count = 0;
  api_.check(api_->GetEpDevices(env_, &first, &count));
  return {first, first + count};
}

std::vector<std::string> ExecutionProvider::built_in() const {
  char** names = nullptr;
  int count = 0;
  api_.check(api_->GetAvailableProviders(&names, &count));
  std::vector<std::string> found;
  std::transform(names, names + count, std::back_inserter(found), short_name);
  api_.check(api_->ReleaseAvailableProviders(names, count));
  return found;
}

void ExecutionProvider::load_plugin(const config::ProviderChoice& choice) {
  if (api_.version() < Api::kWithPlugins) {
    throw InputError(choice.library,
                     std::format("ONNX Runtime {} takes no plug-ins", api_.release()),
                     "Use 1.22 or later, or a build with the provider in it");
  }
  const std::vector<const OrtEpDevice*> before = devices();
  try {
    const std::string name = description_.name + std::string(kSuffix);
    const std::string path = std::filesystem::absolute(choice.library);
    api_.check(api_->RegisterExecutionProviderLibrary(env_, name.c_str(), path.c_str()));
  } catch (const RuntimeError& error) {
    throw InputError(choice.library, std::string("it does not load as a provider: ") + error.what(),
                     "Give --provider-library a plug-in that exports CreateEpFactories");
  }
  // A plug-in need not call its devices by the name that it was registered under.
  std::vector<const OrtEpDevice*> offered = devices();
  std::erase_if(offered,
                [&](const OrtEpDevice* each) { return std::ranges::count(before, each) > 0; });
  const size_t index = choice.device.value_or(0);
  if (index >= offered.size()) {
    throw InputError(choice.library, "it offers " + counted(offered.size(), "device") + " here",
                     offered.empty() ? "Check the vendor's drivers" : "Count --device from 0");
  }
  plugin_device_ = offered[index];
}

void ExecutionProvider::choose_built_in(const config::ProviderChoice& choice) {
  const std::vector<std::string> present = built_in();
  const auto found = std::ranges::find(present, lower_case(description_.name), lower_case);
  if (found == present.end()) {
    throw InputError(
        "--provider " + choice.name,
        std::format("this ONNX Runtime {} has only {}", api_.release(), join(present)),
        "Name the vendor's build with --runtime, or its plug-in with --provider-library");
  }
  if (*found == "CPU") {
    throw InputError("--provider " + choice.name, "the candidate runs on the CPU anyway",
                     "Leave it out; --fusion on runs the model as it is deployed there");
  }
  description_.name = *found;
  if (!choice.device) return;

  const std::string number = std::to_string(*choice.device);
  auto& options = description_.options;
  if (description_.name == "OpenVINO") {
    if (!options.contains("device_type")) {
      throw InputError("--device " + number, "OpenVINO needs the kind of device too",
                       "Add --provider-option device_type=NPU");
    }
    options["device_type"] += "." + number;
  } else if (!options.emplace("device_id", number).second) {
    throw InputError("--device " + number, "device_id is given as an option too",
                     "Leave one of them out");
  }
}

void ExecutionProvider::add_to(OrtSessionOptions* options) const {
  const KeysAndValues given(description_);
  const char* const* keys = given.keys.data();
  const char* const* values = given.values.data();
  const size_t count = given.keys.size();
  // These three predate the call that takes any provider by name.
  const auto add_own_way = [&](auto release, auto create, auto update, auto append) {
    const auto own = api_.create(release, create);
    api_.check(update(own.get(), keys, values, count));
    api_.check(append(options, own.get()));
  };
  const std::string& name = description_.name;
  if (plugin_device_) {
    api_.check(api_->SessionOptionsAppendExecutionProvider_V2(options, env_, &plugin_device_, 1,
                                                              keys, values, count));
  } else if (name == "CANN") {
    add_own_way(api_->ReleaseCANNProviderOptions, api_->CreateCANNProviderOptions,
                api_->UpdateCANNProviderOptions, api_->SessionOptionsAppendExecutionProvider_CANN);
  } else if (name == "CUDA") {
    add_own_way(api_->ReleaseCUDAProviderOptions, api_->CreateCUDAProviderOptions,
                api_->UpdateCUDAProviderOptions,
                api_->SessionOptionsAppendExecutionProvider_CUDA_V2);
  } else if (name == "Tensorrt") {
    add_own_way(api_->ReleaseTensorRTProviderOptions, api_->CreateTensorRTProviderOptions,
                api_->UpdateTensorRTProviderOptions,
                api_->SessionOptionsAppendExecutionProvider_TensorRT_V2);
  } else {
    api_.check(api_->SessionOptionsAppendExecutionProvider(options, name_to_append(name).c_str(),
                                                           keys, values, count));
  }
  if (api_.version() >= Api::kWithPlacement) {
    api_.check(
        api_->AddSessionConfigEntry(options, "session.record_ep_graph_assignment_info", "1"));
  }
}

std::optional<Placement> ExecutionProvider::placement_in(const OrtSession* session) const {
  if (api_.version() < Api::kWithPlacement) return std::nullopt;
  const auto text = [&](auto function, const auto* object) {
    const char* result = nullptr;
    api_.check(function(object, &result));
    return std::string(result);
  };
  const OrtEpAssignedSubgraph* const* parts = nullptr;
  size_t part_count = 0;
  api_.check(api_->Session_GetEpGraphAssignmentInfo(session, &parts, &part_count));
  Placement placement;
  for (const OrtEpAssignedSubgraph* part : std::span(parts, part_count)) {
    const OrtEpAssignedNode* const* nodes = nullptr;
    size_t count = 0;
    api_.check(api_->EpAssignedSubgraph_GetNodes(part, &nodes, &count));
    if (short_name(text(api_->EpAssignedSubgraph_GetEpName, part)) != "CPU") {
      placement.on_provider += count;
      continue;
    }
    for (const OrtEpAssignedNode* node : std::span(nodes, count)) {
      placement.on_cpu.push_back({text(api_->EpAssignedNode_GetName, node),
                                  text(api_->EpAssignedNode_GetOperatorType, node)});
    }
  }
  return placement;
}

}  // namespace quantscope::native
