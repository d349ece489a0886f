#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/graph/graph.h"
#include "core/io/zip.h"
#include "core/metrics/task_choice.h"
#include "core/samples/data_options.h"
#include "core/samples/remarks.h"
#include "core/samples/shard.h"

namespace quantscope::jobs {

/// One entry of XSlim's `custom_setting`: the nodes between some tensors.
struct RegionRequest {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::optional<int64_t> precision_level;
  std::string method;
  std::optional<double> percentile;
};

/// The keys of such passes, at the top level of a file.
inline constexpr std::array<std::string_view, 3> kPassKeys = {
    "preprocess_passes", "postprocess_passes", "preprocessed_model_path"};

/// `quantscope quantize`, with each flag as the user wrote it. Empty means not given.
struct QuantizeRequest {
  std::string model;
  std::string output;              ///< the path that the result will have
  std::string encodings_to_write;  ///< likewise, of a side file
  DataOptions data;
  std::optional<int64_t> most_samples;  ///< unlike --samples, content with fewer
  std::string statistics;               ///< of an earlier run, in place of calibrating
  bool random_inputs = false;           ///< it may calibrate on inputs that have no data

  std::string target;
  std::string activations;
  std::string weights;
  bool per_tensor = false;
  bool symmetric = false;
  bool power_of_two = false;
  std::string method;
  std::optional<double> percentile;
  std::optional<int64_t> precision_level;
  std::optional<int64_t> finetune_level;

  std::vector<std::string> keep_float;  ///< nodes, their outputs, or operator types
  std::vector<std::string> truncate;    ///< tensors after which all stays in float
  std::vector<RegionRequest> regions;

  std::string amend;  ///< a quantized model to start from, in place of quantizing anew
  std::vector<std::string> remedies;
  std::optional<int64_t> set_aside;  ///< samples to analyse on, and to fit nothing to

  std::string passes;       ///< a template, or a file with passes to run before and after
  std::string passes_text;  ///< that part of the file, if it is a config with more in it
  std::vector<std::string> preprocess_passes;
  std::vector<std::string> postprocess_passes;

  std::optional<int64_t> opset;
  bool simplify = true;
  bool analyse = true;
  bool diagnose = true;
  bool fusion = false;                    ///< in the analysis
  std::string task = "auto";              ///< likewise
  std::vector<std::string> main_outputs;  ///< likewise
  metrics::Metric metric;                 ///< likewise
  Remarks remarks;                        ///< on the config that the request came from
};

struct Quantization {
  std::vector<NamedBytes>
      model;  ///< by file name: the model, and its external data if it needs any
  std::vector<NamedBytes> preprocessed;  ///< likewise, if the passes name a place for it
  std::string statistics;                ///< a .qstats file, if there was a calibration
  std::vector<NamedBytes> encodings;     ///< if asked for, the side file and any float model for it
  /// The result against the original. If that was not asked for or there was no data, it is
  /// unmeasured and holds the steps and remarks alone.
  Analysis analysis;
};

/// Throws InputError for a bad request or file, PassFailed, and Cancelled if the host stops it.
Quantization run_quantize(const QuantizeRequest& request, const Host& host);
/// Likewise, for the model alone. Its warnings are added to `remarks`.
Model quantized_model(const QuantizeRequest& request, const Host& host, Remarks& remarks);

/// Only calibrates, on one shard of the samples. Returns a .qshard file.
std::string run_calibration_shard(const QuantizeRequest& request, Shard shard, const Host& host);

}  // namespace quantscope::jobs
