// The options that several commands have, and that concern the shell and not the job.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/config/provider_choice.h"
#include "core/config/shared_options.h"
#include "core/metrics/task_choice.h"

namespace quantscope::config {

struct CommonArguments {
  std::optional<uint64_t> threads;
  std::optional<uint64_t> memory;
  std::vector<std::string> custom_ops;
  std::optional<std::string> runtime;
  ProviderChoice provider;
  std::vector<std::string> fail_if;
  std::optional<std::string> baseline;
  std::vector<std::string> tolerances;
  metrics::MetricFunction metric;  ///< which no flag can give
  bool quiet = false;
  bool json = false;
  bool detail = false;
  bool redact = false;

  /// Whether a flag asks for something of an analysis.
  bool needs_analysis() const { return !fail_if.empty() || baseline || detail || redact; }
};

/// The data flags that become a request's `DataOptions` before its job runs.
struct InputArguments {
  std::string input_data;
  std::string shape_range;
};

inline constexpr int64_t kLastDevice = 1023;

// clang-format off
inline void add_printing(Options& options, CommonArguments& common) {
  add(options, Group::results, {
      {"json", &common.json, "", "Print one JSON object instead of text", {.not_in = kPython}},
      {"quiet", &common.quiet, "", "Show no progress", {.not_in = kPython}}});
}

inline void add_gate(Options& options, CommonArguments& common) {
  add(options, Group::results, {
      {"fail-if", &common.fail_if, "EXPR",
       "Fail, with exit status 1, if, say, 'status!=fine' or 'sqnr_db<20'", {.not_in = kShards}}});
}

/// Those two, and the others of a command whose result is an analysis.
inline void add_analysis(Options& options, CommonArguments& common) {
  add_printing(options, common);
  add_gate(options, common);
  add(options, Group::results, {
      {"baseline", &common.baseline, "BUNDLE",
       "Fail, with exit status 1, if the result is worse than this one",
       {.path = Path::read, .not_in = kShards}},
      {"tolerance", &common.tolerances, "NAME=AMOUNT", "By how much",
       {.default_value = "sqnr_db=1, agreement=0.01, accuracy_drop=1", .needs = "baseline",
        .not_in = kShards}},
      {"detail", &common.detail, "", "Add histograms and per-channel figures to the JSON",
       {.not_in = kShards}},
      {"redact", &common.redact, "",
       "Keep every weight, input and tensor value out of the files and the JSON",
       {.not_in = kShards}}});
}

/// A command that runs no model keeps within any limits.
inline void add_limits(Options& options, CommonArguments& common) {
  add(options, Group::running, {
      {"threads", &common.threads, "N", "How many samples run at once",
       {.default_value = "one for each core", .least = 1, .most = 4096}},
      {"memory", ByteSize{&common.memory}, "SIZE",
       "For the tensors of samples under way, such as 512M",
       {.default_value = "a quarter of the machine's"}}});
}

/// The limits, and which runtime runs models.
inline void add_runtime(Options& options, CommonArguments& common) {
  add_limits(options, common);
  add(options, Group::running, {
      {"custom-ops", &common.custom_ops, "LIB", "A library of custom operators for ONNX Runtime",
       {.path = Path::read}},
      {"runtime", &common.runtime, "LIB", "Another build of libonnxruntime.so",
       {.path = Path::read}}});
}

inline void add_provider(Options& options, ProviderChoice& provider) {
  add(options, Group::npu_hosts, {
      {"provider", &provider.name, "NAME", "Run the candidate on this execution provider"},
      {"provider-library", &provider.library, "LIB", "The provider as a plug-in",
       {.path = Path::read, .needs = "provider"}},
      {"provider-option", &provider.options, "KEY=VALUE",
       "A setting of the provider, such as backend_type=htp", {.needs = "provider"}},
      {"device", &provider.device, "N",
       "Which device, from 0: the provider's, or the one for a vendor's program or an .om model",
       {.least = 0, .most = kLastDevice}}});
}

inline void add_input_data(Options& options, InputArguments& inputs) {
  add(options, Group::msprobe, {
      {"input_data", &inputs.input_data, "A,B,...", "As --data, with a file for each input in turn",
       {.excludes = "data", .not_in = kPython}}});
}

inline void add_shape_range(Options& options, InputArguments& inputs) {
  add(options, Group::data, {
      {"shape-range", &inputs.shape_range, "RANGES",
       "One result for each shape: 'name:1,3,200~224~8,224-256;...'",
       {.aliases = "--dym_shape_range", .excludes = "input-shape,baseline", .not_in = kPython}}});
}

inline void add_shard(Options& options, std::optional<std::string>& shard) {
  add(options, Group::running, {
      {"shard", &shard, "I/N",
       "Run part I of N of the samples, and write it to -o for 'quantscope merge'",
       {.excludes = "reproducer,shape-range,run,write-encodings", .not_in = kPython}}});
}
// clang-format on

}  // namespace quantscope::config
