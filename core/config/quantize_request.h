#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/config/shared_options.h"
#include "core/metrics/task_choice.h"
#include "core/quantize/edit_kinds.h"
#include "core/samples/remarks.h"

namespace quantscope::config {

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
  std::string coverage;
  bool weights_only = false;
  std::optional<int64_t> block_size;
  std::string block_form;
  std::string accuracy_level;
  std::string head;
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
  metrics::MetricFunction metric;         ///< likewise
  bool is_from_config = false;            ///< which has XSlim's defaults for the scheme
  Remarks remarks;                        ///< on the config that the request came from
};

// clang-format off
/// What `tune` takes too. An option for which XSlim has a key is not in our section of a config.
inline void add_scheme(Options& options, QuantizeRequest& request) {
  add_target(options, Group::scheme, request.target, "Choose encodings that this chip keeps");
  add(options, Group::scheme, {
      {"precision-level", &request.precision_level, "LEVEL",
       "0: all in integers. 1, 2: the most sensitive layers in float. 3: dynamic. 4: FP16",
       {.default_value = "0",
        .choices = {{"0", "0: all in integers"}, {"1", "1: a few layers in float"},
                    {"2", "2: more layers in float"}, {"3", "3: dynamic"}, {"4", "4: FP16"}},
        .not_in = kConfig, .label = "Precision", .is_basic = true}},
      {"finetune-level", &request.finetune_level, "LEVEL",
       "0: none, which is the default for tune. 1: equalization and bias correction. 2, 3: also "
       "rounding that minimizes the error, for the worst layers or for all",
       {.default_value = "1; 3 for a transformer; 0 with a side file",
        .choices = {{"0", "0: none"}, {"1", "1: channels and biases"},
                    {"2", "2: and the worst weights"}, {"3", "3: and all weights"}},
        .not_in = kConfig, .label = "Tuning", .is_basic = true}},
      // In the order of calibrate::Method.
      {"method", &request.method, "METHOD", "For ranges: auto, minmax, percentile, kl or mse",
       {.default_value = "auto",
        .choices = {{"auto", "Chosen for each tensor"}, {"minmax", "Min/max"},
                    {"percentile", "Percentile"}, {"kl", "KL divergence"},
                    {"mse", "Least squared error"}},
        .not_in = kConfig, .label = "Ranges", .is_basic = true}},
      {"max-percentile", &request.percentile, "SHARE", "For the method percentile",
       {.default_value = "0.9999", .not_in = kConfig, .label = "Percentile"}},
      {"activations", &request.activations, "TYPE", "int8, uint8, int16 or uint16",
       {.default_value = "uint8, or int8 for a chip",
        .choices = {{"int8"}, {"uint8"}, {"int16"}, {"uint16"}},
        .label = "Activations", .is_basic = true}},
      {"weights", &request.weights, "TYPE", "int8 or int4, symmetric; uint8 or uint4, asymmetric",
       {.default_value = "int8", .choices = {{"int8"}, {"uint8"}, {"int4"}, {"uint4"}},
        .label = "Weights", .is_basic = true}},
      // In the order of quantize::Coverage.
      {"coverage", &request.coverage, "WHICH",
       "Which activations are codes. products: only what convolutions and matrix products need. "
       "all: every one, as an NPU needs. auto: products for a transformer",
       {.default_value = "auto, or all for a chip",
        .choices = {{"auto", "Chosen for the model"}, {"products", "What products need"},
                    {"all", "All"}},
        .label = "Quantized activations"}},
      {"weights-only", &request.weights_only, "", "Leave all activations in float",
       {.label = "Weights only", .is_basic = true}},
      {"block-size", &request.block_size, "N",
       "One scale for each N weights of a matrix product's output channel",
       {.least = 2, .label = "Block size", .is_basic = true}},
      {"block-form", &request.block_form, "FORM",
       "How --weights-only writes blocks. packed: ONNX Runtime's MatMulNBits. qdq: standard ONNX",
       {.default_value = "packed", .choices = {{"packed", "MatMulNBits"}, {"qdq", "Q/DQ"}},
        .label = "Form of blocks"}},
      {"accuracy-level", &request.accuracy_level, "LEVEL",
       "For packed blocks. 1: compute in float. 4: round the inputs to int8, which is far faster",
       {.default_value = "4 where the data shows that it costs little",
        .choices = {{"1", "1: float"}, {"4", "4: int8"}}, .label = "Accuracy level"}},
      // In the order of quantize::Head.
      {"head", &request.head, "WIDTH",
       "For the embedding table and the last matrix product, with --weights-only: 8-bit, same (as "
       "the other weights) or float",
       {.default_value = "8-bit",
        .choices = {{"8-bit", "8 bits"}, {"same", "As the other weights"}, {"float", "Float"}},
        .label = "Head and embedding"}},
      {"per-tensor", &request.per_tensor, "", "One scale for a weight, not one for each channel",
       {.label = "One scale for each weight", .is_basic = true}},
      {"symmetric", &request.symmetric, "", "Activations have 0 in the middle of their codes",
       {.label = "Symmetric activations", .is_basic = true}},
      {"power-of-two", &request.power_of_two, "", "Every scale is a power of two",
       {.label = "Scales in powers of two", .is_basic = true}},
      {"keep-float", &request.keep_float, "NAME|OP_TYPE",
       "Leave a node, or all of a type, in float",
       {.not_in = kConfig, .label = "In float", .is_basic = true}},
      {"truncate", &request.truncate, "TENSOR", "Quantize only what leads up to these tensors",
       {.not_in = kConfig, .label = "Quantize up to"}},
      {"opset", &request.opset, "N", "Of the result. It is raised if the scheme needs it",
       {.default_value = "the model's", .not_in = kConfig, .label = "Opset"}},
      {"no-simplify", Negated{&request.simplify}, "",
       "Fold no constants and no BatchNormalization",
       {.not_in = kConfig, .label = "Do not simplify the graph"}}});
  add(options, Group::remedies, {
      {"remedy", &request.remedies, "KIND[=LAYER|OP_TYPE]",
       "One of " + quantize::edit_names(),
       {.config_key = "remedies", .label = "Remedies"}}});
}

inline Options options_of(QuantizeRequest& request) {
  Options options;
  add(options, Group::general, {
      {"model", &request.model, "MODEL", "A float ONNX model",
       {.path = Path::read, .is_positional = true, .not_in = kConfig}}});
  add_data(options, request.data);
  add_labels(options, request.data);
  add_scheme(options, request);
  add_random_inputs(options, request.random_inputs);
  add(options, Group::data, {
      {"statistics", &request.statistics, "FILE",
       "An earlier run's .qstats, in place of calibrating",
       {.path = Path::read, .not_in = kConfig, .label = "Saved statistics"}},
      {"set-aside", &request.set_aside, "N",
       "Samples kept for the report, which nothing is fitted to. 0 fits to all samples",
       {.default_value = "a quarter, at least 16, once there are 32", .least = 0,
        .label = "Samples to report on"}}});
  add_task(options, request.task, request.main_outputs, "no-analysis");
  add_write_encodings(options, request.encodings_to_write);
  add(options, Group::results, {
      {"no-analysis", Negated{&request.analyse}, "", "Do not compare the result with the original",
       {.not_in = kPage | kConfig}}});
  add_diagnosis(options, request.diagnose);
  add(options, Group::passes, {
      {"passes", &request.passes, "FILE|TEMPLATE",
       "A file with preprocess_passes and postprocess_passes, or a template such as xint8",
       {.path = Path::read, .aliases = "--template", .not_in = kConfig, .label = "Passes"}},
      {"preprocess-pass", &request.preprocess_passes, "NAME[:KEY=VALUE]...",
       "Run a pass of 'transform' first, in place of the usual simplification",
       {.not_in = kConfig, .label = "Before"}},
      {"postprocess-pass", &request.postprocess_passes, "NAME[:KEY=VALUE]...",
       "Run a pass on the quantized model", {.not_in = kConfig, .label = "After"}}});
  add(options, Group::remedies, {
      {"amend", &request.amend, "QUANTIZED",
       "Start from this quantized version of MODEL, made by any tool", {.path = Path::read}}});
  add_fusion(options, request.fusion);
  return options;
}
// clang-format on

}  // namespace quantscope::config
