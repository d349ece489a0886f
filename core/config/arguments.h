// All that each command takes: its job's request, and the options that concern the shell.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/audit_request.h"
#include "core/config/common_arguments.h"
#include "core/config/compare_request.h"
#include "core/config/dump_request.h"
#include "core/config/init_request.h"
#include "core/config/transform_request.h"
#include "core/config/tune_request.h"

namespace quantscope::config {

// clang-format off

/// For a candidate that a vendor's program runs.
struct DeviceArguments {
  std::optional<std::string> command;
  std::optional<uint64_t> number;
  std::string output_size;
};

struct CompareArguments {
  CommonArguments common;
  CompareRequest request;
  InputArguments inputs;
  DeviceArguments device;
  std::optional<std::string> reproducer;
  std::optional<std::string> shard;
  std::optional<std::string> output;
  std::string msprobe_mode;
};

inline Options options_of(CompareArguments& arguments) {
  Options options = options_of(arguments.request);
  add(options, Group::results, {
      {"output", &arguments.output, "DIR",
       "Write analysis.qscope, report.html, report.md, layers.csv and, for a dump, map.csv",
       {.path = Path::written, .aliases = "-o,--output_path", .not_in = kShards}},
      {"reproducer", &arguments.reproducer, "LAYER",
       "Also write this layer, its inputs and both outputs as an ONNX test case",
       {.needs = "output", .excludes = "redact"}}});
  add_analysis(options, arguments.common);
  add(options, Group::dumps, {
      {"run", &arguments.device.command, "COMMAND",
       "Write the inputs, run this command (no shell), and compare what it dumps. {inputs} and "
       "{dump} stand for the two folders"}});
  add_shape_range(options, arguments.inputs);
  add_runtime(options, arguments.common);
  add_shard(options, arguments.shard);
  add_provider(options, arguments.common.provider);
  add_input_data(options, arguments.inputs);
  add(options, Group::msprobe, {
      {"rank", &arguments.device.number, "N", "As --device",
       {.least = 0, .most = kLastDevice, .excludes = "device"}},
      {"output_size", &arguments.device.output_size, "N,N,...",
       "The bytes to reserve for each output of an .om model with dynamic shapes"},
      {"mode", &arguments.msprobe_mode, "MODE",
       "Not needed, as the paths tell: offline_model or offline_data",
       {.choices = {{"offline_model"}, {"offline_data"}}, .aliases = "-m"}}});
  return options;
}

/// XSlim's flags, which `read_arguments` carries over to the request.
struct XslimArguments {
  bool fp16 = false;
  bool dynq = false;
  std::string ignore_op_types;
  std::string ignore_op_names;
};

struct QuantizeArguments {
  CommonArguments common;
  QuantizeRequest request;
  InputArguments inputs;
  XslimArguments xslim;
  std::optional<std::string> config;
  std::optional<std::string> python;
  std::optional<std::string> shard;
  std::optional<std::string> output;
  bool has_input_flag = false;  ///< XSlim's -i, which brings XSlim's defaults along
};

inline Options options_of(QuantizeArguments& arguments) {
  Options options = options_of(arguments.request);
  add(options, Group::general, {
      {"config", &arguments.config, "FILE", "An XSlim JSON config. Flags overrule it",
       {.path = Path::read, .aliases = "-c"}},
      {"python", &arguments.python, "PROGRAM", "Runs a config's file.py:function",
       {.default_value = "python3"}}});
  add(options, Group::results, {
      {"output", &arguments.output, "OUT.onnx",
       "The quantized model, or its folder. Its statistics, bundle and report go beside it",
       {.path = Path::written, .aliases = "-o,--output_path", .not_in = kShards}}});
  add_analysis(options, arguments.common);
  add_runtime(options, arguments.common);
  add_shard(options, arguments.shard);
  add_provider(options, arguments.common.provider);
  add_input_data(options, arguments.inputs);
  XslimArguments& xslim = arguments.xslim;
  add(options, Group::xslim, {
      {"input_path", &arguments.request.model, "PATH", "As MODEL",
       {.aliases = "-i", .excludes = "model", .not_in = kPython}},
      {"fp16", &xslim.fp16, "", "As --precision-level 4", {.excludes = "precision-level"}},
      {"dynq", &xslim.dynq, "", "As --precision-level 3", {.excludes = "precision-level,fp16"}},
      {"ignore_op_types", &xslim.ignore_op_types, "A,B,...", "As --keep-float",
       {.not_in = kPython}},
      {"ignore_op_names", &xslim.ignore_op_names, "A,B,...", "As --keep-float",
       {.not_in = kPython}}});
  return options;
}

struct TuneArguments {
  CommonArguments common;
  TuneRequest request;
  InputArguments inputs;
};

inline Options options_of(TuneArguments& arguments) {
  Options options = options_of(arguments.request);
  add_analysis(options, arguments.common);
  add_runtime(options, arguments.common);
  add_input_data(options, arguments.inputs);
  return options;
}

struct AuditArguments {
  CommonArguments common;
  AuditRequest request;
  InputArguments inputs;
  std::optional<std::string> output;
};

inline Options options_of(AuditArguments& arguments) {
  Options options = options_of(arguments.request);
  add(options, Group::results, {
      {"output", &arguments.output, "DIR",
       "Write analysis.qscope, report.html, report.md, layers.csv and audit.csv",
       {.path = Path::written, .aliases = "-o"}}});
  add_analysis(options, arguments.common);
  add_runtime(options, arguments.common);
  add_input_data(options, arguments.inputs);
  return options;
}

struct TransformArguments {
  CommonArguments common;
  TransformRequest request;
  InputArguments inputs;
  bool lists = false;
};

inline Options options_of(TransformArguments& arguments) {
  Options options = options_of(arguments.request);
  add(options, Group::general, {
      {"list", &arguments.lists, "", "Show the passes, their options and the templates",
       {.excludes = "source", .not_in = kPython}}});
  add_printing(options, arguments.common);
  add_gate(options, arguments.common);
  add_runtime(options, arguments.common);
  add_input_data(options, arguments.inputs);
  return options;
}

struct InitArguments {
  CommonArguments common;
  InitRequest request;
  std::string output;
  bool force = false;
};

inline Options options_of(InitArguments& arguments) {
  Options options = options_of(arguments.request);
  add(options, Group::results, {
      {"output", &arguments.output, "DIR", "A new or empty folder",
       {.path = Path::written, .is_required = true, .aliases = "-o,--output-dir"}},
      {"force", &arguments.force, "", "Write into a folder that is not empty. Filled lists stay"}});
  add_printing(options, arguments.common);
  add_limits(options, arguments.common);
  return options;
}

struct DumpArguments {
  CommonArguments common;
  DumpRequest request;
  InputArguments inputs;
  std::string output;
};

inline Options options_of(DumpArguments& arguments) {
  Options options = options_of(arguments.request);
  add(options, Group::results, {
      {"output", &arguments.output, "DIR", "A new or empty folder",
       {.path = Path::written, .is_required = true, .aliases = "-o,--output_path"}}});
  add_printing(options, arguments.common);
  add_shape_range(options, arguments.inputs);
  add_runtime(options, arguments.common);
  add_input_data(options, arguments.inputs);
  return options;
}

struct InspectArguments {
  CommonArguments common;
  std::string path;
  std::vector<std::string> side_files;
  std::optional<std::string> output;
};

inline Options options_of(InspectArguments& arguments) {
  Options options;
  add(options, Group::general, {
      {"path", &arguments.path, "PATH", "A folder, an archive or a file",
       {.path = Path::read, .is_positional = true, .is_required = true}}});
  add_side_files(options, Group::general, arguments.side_files);
  add(options, Group::results, {
      {"output", &arguments.output, "DIR",
       "For a model: write its graph, weights and encodings as report.html and analysis.qscope",
       {.path = Path::written, .aliases = "-o"}}});
  add_printing(options, arguments.common);
  add_limits(options, arguments.common);
  return options;
}

struct MergeArguments {
  CommonArguments common;
  std::vector<std::string> shards;
  std::optional<std::string> output;
};

inline Options options_of(MergeArguments& arguments) {
  Options options;
  add(options, Group::general, {
      {"shards", &arguments.shards, "SHARD",
       "All .qshard files of one run, or folders that hold them",
       {.path = Path::read, .is_positional = true, .is_required = true}}});
  add(options, Group::results, {
      {"output", &arguments.output, "PATH",
       "A folder for a comparison's reports, or a .qstats file for a calibration",
       {.path = Path::written, .aliases = "-o"}}});
  add_analysis(options, arguments.common);
  add_runtime(options, arguments.common);
  add_provider(options, arguments.common.provider);
  return options;
}

struct ReportArguments {
  CommonArguments common;
  std::vector<std::string> bundles;
  std::optional<std::string> format;
  std::optional<std::string> output;
  bool with_samples = false;
};

inline Options options_of(ReportArguments& arguments) {
  Options options;
  add(options, Group::general, {
      {"bundle", &arguments.bundles, "BUNDLE",
       "An analysis.qscope, or the folder that holds it. Several give a summary",
       {.path = Path::read, .is_positional = true, .is_required = true}}});
  add(options, Group::results, {
      {"format", &arguments.format, "FORMAT",
       "text, html, md, csv, json, xslim, msprobe, map, qscope or site",
       {.default_value = "by the extension of -o, or else text"}},
      {"output", &arguments.output, "PATH", "A file or a folder",
       {.default_value = "standard output", .path = Path::written, .aliases = "-o"}},
      {"with-samples", &arguments.with_samples, "",
       "Let a site hold the samples' pictures, names and values"}});
  add_analysis(options, arguments.common);
  add_limits(options, arguments.common);
  return options;
}

struct PageArguments {
  CommonArguments common;
  std::optional<std::string> output;
};

inline Options options_of(PageArguments& arguments) {
  Options options;
  add(options, Group::results, {
      {"output", &arguments.output, "PATH",
       "Write it instead: to an .html file, or to a folder as index.html",
       {.path = Path::written, .aliases = "-o"}}});
  add_printing(options, arguments.common);
  return options;
}

// clang-format on

}  // namespace quantscope::config
