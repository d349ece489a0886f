#include "core/analysis/bundle.h"
#include "core/analysis/json.h"
#include "core/analysis/redact.h"
#include "core/base/error.h"
#include "core/config/model_inputs.h"
#include "core/config/pass_config.h"
#include "core/config/xslim_config.h"
#include "core/jobs/quantize_job.h"
#include "core/report/formats/xslim_report.h"
#include "core/report/report_files.h"
#include "core/samples/data_file.h"
#include "native/cli/commands/commands.h"
#include "native/cli/commands/gates.h"
#include "native/cli/commands/local_host.h"
#include "native/cli/commands/shard_output.h"
#include "native/cli/commands/side_files.h"
#include "native/platform/new_folder.h"
#include "native/platform/output_folder.h"
#include "native/vendor/python_preprocessing.h"

namespace quantscope::native {
namespace {

namespace fs = std::filesystem;

/// -o names the file or its folder; what it leaves open follows the config, and then XSlim's
/// habits.
fs::path output_path(const config::QuantizeArguments& arguments, const config::XslimConfig& config,
                     const Files& files) {
  const std::optional<std::string>& given = arguments.output;
  if (given && extension(*given) == ".onnx" && files.kind(*given) != PathKind::folder)
    return *given;
  const fs::path folder = given.value_or(config.output_folder);
  if (!config.output_prefix.empty()) return folder / (config.output_prefix + ".onnx");
  const bool is_folder = files.kind(config.request.model) == PathKind::folder;
  const std::string stem(is_folder ? "model" : file_stem(config.request.model));
  const bool keeps_name =
      arguments.has_input_flag && !same_file(folder / (stem + ".onnx"), config.request.model);
  return folder / (stem + (keeps_name ? ".onnx" : ".q.onnx"));
}

std::vector<NamedBytes> files_of(jobs::Quantization result, const Analysis& shared,
                                 const std::string& stem, bool for_xslim, const Caller& caller) {
  std::vector<NamedBytes> files = std::move(result.model);
  if (!result.statistics.empty()) files.push_back({stem + ".qstats", std::move(result.statistics)});
  if (shared.verdict.status == Status::unmeasured) return files;
  const std::string bundle = write_bundle(shared);
  if (for_xslim) files.push_back({stem + "_report.md", report::xslim_report(shared)});
  files.push_back({stem + ".qscope", bundle});
  files.push_back({stem + "_report.html", report::report_page(shared, bundle, caller.viewer())});
  return files;
}

/// The reports of the model that was replaced would pass for those of the new one.
void remove_stale_reports(const fs::path& model, std::span<const NamedBytes> written) {
  for (const char* suffix : {".qscope", "_report.html", "_report.md"}) {
    const std::string name = model.stem().string() + suffix;
    if (std::ranges::count(written, name, &NamedBytes::name) == 0)
      fs::remove(model.parent_path() / name);
  }
}

/// Adds what they make to the request's data. Returns the folder that holds it, if there are any.
std::unique_ptr<TemporaryFolder> run_scripts(const config::QuantizeArguments& arguments,
                                             config::XslimConfig& config) {
  auto scratch = config.scripted.empty() ? nullptr : std::make_unique<TemporaryFolder>();
  for (size_t i = 0; i < config.scripted.size(); ++i) {
    const fs::path arrays = preprocess_in_python(config.scripted[i], arguments.python,
                                                 scratch->path() / std::to_string(i));
    config.request.data.data.push_back(config.scripted[i].input + "=" + arrays.string());
  }
  return scratch;
}

void calibrate_shard(const config::QuantizeArguments& arguments, config::XslimConfig& config,
                     const DiskFiles& files, Caller& caller) {
  const ShardOutput output(arguments.shard.value(), arguments.output, arguments.common, files);
  const std::unique_ptr<TemporaryFolder> scratch = run_scripts(arguments, config);
  std::string bytes = LocalHost(arguments.common, files, caller).run([&](const Host& host) {
    return jobs::run_calibration_shard(config.request, output.shard(), host);
  });
  output.write(std::move(bytes), caller);
}

std::string in_words(const Analysis& analysis, const Caller& caller) {
  if (analysis.verdict.status != Status::unmeasured)
    return report::terminal_report(analysis, caller.style());
  return report::terminal_report(report::outline::sections_of(analysis, {}), caller.style());
}

}  // namespace

bool run_command(const config::QuantizeArguments& arguments, Caller& caller) {
  const config::CommonArguments& common = arguments.common;
  const DiskFiles files(caller.files_in_memory());
  const Gates gates(common, files);
  config::XslimConfig config{arguments.request};
  config::QuantizeRequest& request = config.request;
  if (!request.model.empty())
    config::apply_input_data(files, request.model, arguments.inputs.input_data, request.data);
  if (arguments.config) config = config::read_xslim_config(files, *arguments.config, request);
  if (arguments.python && config.scripted.empty()) {
    request.remarks.warnings.emplace_back(
        "--python has no effect: no input has a Python function.");
  }

  if (arguments.shard) {
    calibrate_shard(arguments, config, files, caller);
    return true;
  }

  // All that can be refused is refused before the long part.
  const fs::path output = output_path(arguments, config, files);
  request.output = output;
  request.metric = common.metric;
  const OutputFolder folder(output.has_parent_path() ? output.parent_path() : ".");
  for (const std::string& input : {request.model, request.amend}) {
    if (files.kind(input) == PathKind::file) files.open(input);
  }
  folder.refuse_inputs(output.filename().string(), files);
  folder.refuse_inputs(output.stem().string() + ".qscope", files);
  const auto encodings = folder_for_file(request.encodings_to_write, files);
  const std::string preprocessed_path =
      config::read_quantizer_passes(request, files).preprocessed_model;
  const auto preprocessed = folder_for_file(preprocessed_path, files);
  if (preprocessed && fs::weakly_canonical(preprocessed_path) == fs::weakly_canonical(output))
    throw InputError(preprocessed_path, "the quantized model goes there too", "Name another file");

  const std::unique_ptr<TemporaryFolder> scratch = run_scripts(arguments, config);
  jobs::Quantization result = LocalHost(common, files, caller).run([&](const Host& host) {
    return jobs::run_quantize(request, host);
  });

  if (preprocessed) preprocessed->write(result.preprocessed, files);
  if (encodings) write_side_files(*encodings, result.encodings, files);
  Analysis analysis = std::move(result.analysis);
  const std::string text = in_words(analysis, caller);
  if (common.redact) {
    analysis = redacted(analysis);
    result.statistics.clear();  // they are the samples' ranges and histograms
  }
  const std::string models = folder.paths_of_models(result.model);
  const std::vector<NamedBytes> written =
      files_of(std::move(result), analysis, output.stem(), arguments.config.has_value(), caller);
  const bool replaces_a_model = files.kind(output) == PathKind::file;
  folder.write(written, files);
  if (replaces_a_model) remove_stale_reports(output, written);
  caller.receive(analysis, output);
  caller.print(
      common.json ? to_json(analysis, common.detail ? JsonDetail::full : JsonDetail::summary) + "\n"
                  : text);
  if (!common.quiet) {
    const bool has_report = analysis.verdict.status != Status::unmeasured;
    caller.tell(
        "Wrote " + models +
        (has_report ? ". Open " + (output.parent_path() / written.back().name).string() : ""));
  }
  return gates.pass(analysis, caller);
}

}  // namespace quantscope::native
