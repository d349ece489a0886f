// The rules that involve several options, and that a row's `needs` and `excludes` cannot express.

#include <algorithm>
#include <format>
#include <stdexcept>
#include <utility>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/strings.h"
#include "core/config/commands.h"
#include "core/config/quantize_flags.h"

namespace quantscope::config {
namespace {

InputError missing(std::string_view what, std::string_view command) {
  return {"usage", std::format("{} is required", what),
          std::format("See 'quantscope {} --help'", command)};
}

/// Refuses the flags that would have no effect.
void check_analysis_flags(const CommonArguments& common, bool writes_files) {
  if (common.detail && !common.json) {
    throw InputError("--detail", "it requires --json", "Add that, or leave it out");
  }
  if (common.redact && !common.json && !writes_files) {
    throw InputError("--redact", "it applies to the files of -o and to --json",
                     "Add one of them, or leave it out");
  }
}

void check_msprobe_flags(CompareArguments& arguments, const Values& given) {
  if (given.contains("mode"))
    option_named(options_of(arguments), "mode").choice_index(arguments.msprobe_mode, "mode");
  const std::string& sizes = arguments.device.output_size;
  const auto is_size = [](std::string_view size) { return parse_integer(size) > 0; };
  if (given.contains("output_size") && !std::ranges::all_of(split(sizes, ','), is_size)) {
    throw InputError("--output_size " + sizes, "it is not a list of sizes",
                     "Write a number of bytes for each output, as in 4000,90000");
  }
}

/// Also hands the device's number to whoever uses it.
void complete(CompareArguments& arguments, const Values& given) {
  const CompareRequest& request = arguments.request;
  ProviderChoice& provider = arguments.common.provider;
  DeviceArguments& device = arguments.device;
  if (request.reference.empty()) throw missing("REFERENCE", "compare");
  if (request.candidate.empty() && !device.command) throw missing("CANDIDATE", "compare");
  check_analysis_flags(arguments.common, arguments.output.has_value());
  check_msprobe_flags(arguments, given);
  const bool uses_device = device.command || extension(request.reference) == ".om" ||
                           extension(request.candidate) == ".om";
  if (provider.name.empty()) {
    if (provider.device && !uses_device) {
      throw InputError("--device", "it requires --provider, --run or an .om model", "Leave it out");
    }
    if (provider.device) device.number = std::exchange(provider.device, std::nullopt);
    return;
  }
  if (uses_device) {
    throw InputError("--provider", "the candidate is run by a vendor's program", "Leave it out");
  }
  if (device.number) provider.device = std::exchange(device.number, std::nullopt);
  if (!request.fusion && (given.contains("fusion") || given.contains("onnx_fusion_switch"))) {
    throw InputError("--fusion off", "a provider always fuses as it sees fit", "Leave it out");
  }
}

void apply_xslim_flags(QuantizeArguments& arguments) {
  QuantizeRequest& request = arguments.request;
  const XslimArguments& xslim = arguments.xslim;
  if (xslim.fp16) request.precision_level = kFloat16Level;
  if (xslim.dynq) request.precision_level = kDynamicLevel;
  for (const std::string* list : {&xslim.ignore_op_types, &xslim.ignore_op_names}) {
    for (const std::string_view word : split(*list, ',')) {
      if (!trim(word).empty()) request.keep_float.emplace_back(trim(word));
    }
  }
  if (arguments.has_input_flag && !arguments.config && !request.precision_level &&
      request.data.data.empty() && arguments.inputs.input_data.empty() &&
      request.statistics.empty() && request.amend.empty() && !request.random_inputs) {
    request.precision_level = kSimplifyOnlyLevel;
    request.remarks.warnings.emplace_back(
        "With -i and neither data nor a mode, the model is only simplified, as in XSlim.");
  }
}

void complete(QuantizeArguments& arguments, const Values& given) {
  QuantizeRequest& request = arguments.request;
  const CommonArguments& common = arguments.common;
  // XSlim's configs are JSON, so this is one of ShapeShifter's.
  if (const std::string kind = extension(arguments.config.value_or(""));
      (kind == ".yaml" || kind == ".yml") && request.passes.empty() && !request.model.empty()) {
    request.passes = std::exchange(arguments.config, std::nullopt).value_or("");
  }
  if (!arguments.config && request.model.empty()) throw missing("MODEL or -c", "quantize");
  if (!arguments.config && !arguments.output) throw missing("-o", "quantize");
  check_analysis_flags(common, true);
  if (common.provider.device && common.provider.name.empty()) {
    throw InputError("--device", "it requires --provider", "Leave it out");
  }
  if (!request.analyse && (!common.fail_if.empty() || common.baseline)) {
    throw InputError(common.baseline ? "--baseline" : "--fail-if",
                     "--no-analysis leaves it nothing to check", "Give one of the two");
  }
  arguments.has_input_flag = given.contains("input_path");
  apply_xslim_flags(arguments);
}

void complete(TuneArguments& arguments, const Values& /*given*/) {
  check_analysis_flags(arguments.common, true);
}

void complete(AuditArguments& arguments, const Values& /*given*/) {
  check_analysis_flags(arguments.common, arguments.output.has_value());
}

void complete(MergeArguments& arguments, const Values& /*given*/) {
  check_analysis_flags(arguments.common, arguments.output.has_value());
}

void complete(TransformArguments& arguments, const Values& /*given*/) {
  if (!arguments.lists && arguments.request.source.empty())
    throw missing("CONFIG or MODEL", "transform");
}

/// The other commands have no such rules.
void complete(auto& /*arguments*/, const Values& /*given*/) {}

}  // namespace

Arguments read_arguments(std::string_view command, const Values& values) {
  std::vector<Command> all = commands();
  const auto found = std::ranges::find(all, command, &Command::name);
  if (found == all.end()) throw std::logic_error("there is no command " + std::string(command));
  assign(found->options(), values);
  std::visit(
      [&](auto& arguments) {
        if (values.contains("provider") && arguments.common.provider.name.empty())
          throw InputError("--provider", "the name is empty", "Give one, or leave it out");
        complete(arguments, values);
      },
      found->arguments);
  return std::move(found->arguments);
}

}  // namespace quantscope::config
