#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/jobs/audit_job.h"
#include "core/jobs/compare_job.h"
#include "core/jobs/dump_job.h"
#include "core/jobs/init_job.h"
#include "core/jobs/quantize_job.h"
#include "core/jobs/transform_job.h"
#include "core/jobs/tune_job.h"
#include "native/onnx_runtime.h"

namespace quantscope {

/// The flags that several commands take.
struct CommonArguments {
  std::optional<size_t> threads;
  std::optional<uint64_t> memory;
  std::vector<std::string> custom_ops;
  std::optional<std::string> runtime;
  ProviderChoice provider;  ///< none if it has no name
  std::vector<std::string> fail_if;
  std::optional<std::string> baseline;
  std::vector<std::string> tolerances;
  metrics::Metric metric;  ///< which no flag can give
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

/// For a candidate that a vendor's program runs.
struct DeviceArguments {
  std::optional<std::string> command;
  std::optional<size_t> number;
  std::string output_size;
};

struct CompareArguments {
  CommonArguments common;
  jobs::CompareRequest request;
  InputArguments inputs;
  DeviceArguments device;
  std::optional<std::string> reproducer;
  std::optional<std::string> shard;
  std::optional<std::string> output;
};

struct QuantizeArguments {
  CommonArguments common;
  jobs::QuantizeRequest request;
  InputArguments inputs;
  std::optional<std::string> config;
  std::optional<std::string> python;
  std::optional<std::string> shard;
  std::optional<std::string> output;
  bool has_input_flag = false;  ///< XSlim's -i, which brings its habits along
};

struct TuneArguments {
  CommonArguments common;
  jobs::TuneRequest request;
  InputArguments inputs;
};

struct AuditArguments {
  CommonArguments common;
  jobs::AuditRequest request;
  InputArguments inputs;
  std::optional<std::string> output;
};

struct TransformArguments {
  CommonArguments common;
  jobs::TransformRequest request;
  InputArguments inputs;
  bool lists = false;
};

struct InitArguments {
  CommonArguments common;
  jobs::InitRequest request;
  std::string output;
  bool force = false;
};

struct DumpArguments {
  CommonArguments common;
  jobs::DumpRequest request;
  InputArguments inputs;
  std::string output;
};

struct InspectArguments {
  CommonArguments common;
  std::string path;
  std::vector<std::string> side_files;
  std::optional<std::string> output;
};

struct MergeArguments {
  CommonArguments common;
  std::vector<std::string> shards;
  std::optional<std::string> output;
};

struct ReportArguments {
  CommonArguments common;
  std::vector<std::string> bundles;
  std::optional<std::string> format;
  std::optional<std::string> output;
  bool with_samples = false;
};

struct PageArguments {
  CommonArguments common;
  std::optional<std::string> output;
};

struct VersionArguments {
  CommonArguments common;
};

using Arguments = std::variant<CompareArguments, QuantizeArguments, TuneArguments, AuditArguments,
                               TransformArguments, InitArguments, DumpArguments, InspectArguments,
                               MergeArguments, ReportArguments, PageArguments, VersionArguments>;

/// Nothing after printing the help. Throws InputError for bad usage.
std::optional<Arguments> parse_arguments(std::span<const std::string> words);

}  // namespace quantscope
