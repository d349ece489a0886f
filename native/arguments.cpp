#include "native/arguments.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "native/audit_arguments.h"
#include "native/flags.h"
#include "native/quantize_arguments.h"
#include "native/transform_arguments.h"
#include "native/usage.h"

namespace quantscope {
namespace {

constexpr auto kExamples = R"(Examples:
  quantscope compare float.onnx int8.onnx --data photos/ -o report/
  quantscope compare float.onnx dump/
  quantscope quantize float.onnx --data photos/ --normalize imagenet -o int8.onnx
  quantscope tune float.onnx int8.onnx --data photos/ --goal 'top1_agreement>=0.99' -o tuned.onnx
  quantscope audit int8.onnx --target tidl-symmetric
  quantscope transform shapeshifter.yaml
  quantscope inspect dump/
  quantscope page

'quantscope COMMAND --help' lists a command's flags.)";

constexpr auto kCompareExamples = R"(Examples:
  quantscope compare float.onnx int8.onnx --data photos/ --preprocess crop \
      --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375 -o report/
  quantscope compare float.onnx int8.onnx --data tokens.npz --json --fail-if 'sqnr_db<20'
  quantscope compare float.onnx int8.onnx --shape-range 'ids:1,16~128~16'
  quantscope compare float.onnx dump/ -o report/
  quantscope compare golden/ board/ --model float.onnx
  quantscope compare float.onnx --run './on_board.sh {inputs} {dump}' -o report/
  quantscope compare -m offline_model -gp float.onnx -tp model.om -o report/)";

constexpr auto kDumpExamples = R"(Examples:
  quantscope dump float.onnx --data cat.jpg --std 255 -o reference/
  quantscope dump int8.onnx --data inputs.npy --target dpu --format dnndk -o golden/
  quantscope dump float.onnx --input-shape 'ids:1,64' --format msprobe -o onnx_dump/)";

constexpr auto kInspectExamples = R"(Examples:
  quantscope inspect dump/
  quantscope inspect board.tar.gz --side-file quant_info.json --json
  quantscope inspect int8.onnx -o view/)";

constexpr auto kMergeExamples = R"(Examples:
  quantscope compare float.onnx int8.onnx --data photos/ --shard 1/8 -o shards/
  quantscope merge shards/ -o report/
  quantscope quantize float.onnx --data photos/ --normalize imagenet --shard 1/8 -o parts/
  quantscope merge parts/ -o photos.qstats)";

constexpr auto kReportExamples = R"(Examples:
  quantscope report out/
  quantscope report out/analysis.qscope -o report.html
  quantscope report out/ --format msprobe -o result.csv
  quantscope report before/ after/ --format md
  quantscope report runs/*.qscope --format site -o public/
  quantscope report out/ --redact -o shared.qscope
  quantscope report out/ --fail-if 'cosine<0.99'
  quantscope report out/ --baseline released.qscope --tolerance sqnr_db=2)";

constexpr auto kPageExamples = R"(Examples:
  quantscope page
  quantscope page -o quantscope.html)";

void add_msprobe_paths(CLI::App& compare, jobs::CompareRequest& request) {
  compare.option_defaults()->group(kMsprobeGroup);
  compare.add_option("--golden_path", request.reference, "Or -gp. As REFERENCE")
      ->excludes("REFERENCE")
      ->option_text("PATH");
  compare.add_option("--target_path", request.candidate, "Or -tp. As CANDIDATE")
      ->excludes("CANDIDATE")
      ->option_text("PATH");
  compare.add_option("-m,--mode", "Not needed, as the paths tell: offline_model or offline_data")
      ->expected(1)
      ->check(CLI::IsMember({"offline_model", "offline_data"}))
      ->option_text("MODE");
}

CLI::App& add_compare(CLI::App& app, CompareArguments& arguments) {
  jobs::CompareRequest& request = arguments.request;
  CLI::App& compare = add_command(
      app, "compare", "Compare a model or a dump with another, layer by layer", kCompareExamples);
  compare
      .add_option("REFERENCE", request.reference,
                  "The original model, or a dump: a folder, archive or file of tensors")
      ->type_name("");
  compare
      .add_option("CANDIDATE", request.candidate,
                  "Its quantized or converted version, or a dump. Optional with --run")
      ->type_name("");

  add_target_flag(compare, request.target, "Import and run the candidate as this chip would");
  add_analysis_flags(compare, arguments.common);
  add_task_flag(compare, request.task);
  add_main_output_flag(compare, request.main_outputs);
  compare
      .add_option("-o,--output,--output_path", arguments.output,
                  "Write analysis.qscope, report.html, report.md, layers.csv and, for a dump, "
                  "map.csv")
      ->option_text("DIR");

  compare.add_flag("--impact", request.impact,
                   "Measure every layer's impact on all samples, and not just on a few");
  add_diagnosis_flag(compare, request.diagnose);
  compare
      .add_option("--reproducer", arguments.reproducer,
                  "Also write this layer, its inputs and both outputs as an ONNX test case")
      ->needs("-o")
      ->excludes("--redact")
      ->option_text("LAYER");

  compare.option_defaults()->group("Dumps");
  compare.add_option("--model", request.model, "The graph behind two dumps")->option_text("M.onnx");
  compare
      .add_option("--map", request.map, "Pairs files with tensors, like the map.csv that -o writes")
      ->option_text("FILE");
  add_side_file_flag(compare, request.side_files);

  add_data_flags(compare, request.data, arguments.inputs);
  compare.add_option("--aipp", request.data.aipp, "The candidate's static AIPP configuration")
      ->option_text("FILE");
  compare.option_defaults()->group("Data");
  add_labels_flag(compare, request.data);
  add_repeatable(compare, "--state", request.state, "OUT=IN",
                 "Feed an output to an input of the next sample. Repeatable");

  add_running_flags(compare, arguments.common, request.fusion);
  compare.get_option("--baseline")->excludes("--shape-range");
  add_provider_flags(compare, arguments.common);
  add_device_flags(compare, arguments.device);
  add_shard_flag(compare, arguments.shard)->excludes("--reproducer", "--shape-range", "--run");
  add_msprobe_paths(compare, request);
  return compare;
}

/// Checks what depends on several flags, and hands the device's number to whoever uses it.
void settle(CompareArguments& arguments, const CLI::App& compare) {
  const jobs::CompareRequest& request = arguments.request;
  ProviderChoice& provider = arguments.common.provider;
  DeviceArguments& device = arguments.device;
  if (request.reference.empty() || (request.candidate.empty() && !device.command)) {
    throw InputError("usage",
                     request.reference.empty() ? "REFERENCE is required" : "CANDIDATE is required",
                     "See 'quantscope compare --help'");
  }
  check_analysis_flags(arguments.common, arguments.output.has_value());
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
  if (!request.fusion && compare.count("--fusion") + compare.count("--onnx_fusion_switch") > 0) {
    throw InputError("--fusion off", "a provider always fuses as it sees fit", "Leave it out");
  }
}

CLI::App& add_dump(CLI::App& app, DumpArguments& arguments) {
  jobs::DumpRequest& request = arguments.request;
  CLI::App& dump =
      add_command(app, "dump", "Write a model's tensors as a reference dump", kDumpExamples);
  dump.add_option("MODEL,--model_path", request.model, "An ONNX model, float or quantized")
      ->required()
      ->type_name("");
  add_target_flag(dump, request.target, "Import and run the model as this chip would");
  add_output_flags(dump, arguments.common);
  dump.add_option("--format", request.format, "npy (default), dnndk or msprobe")
      ->option_text("FORMAT");
  dump.add_option("-o,--output,--output_path", arguments.output, "A new or empty folder")
      ->required()
      ->option_text("DIR");
  add_data_flags(dump, request.data, arguments.inputs);
  add_running_flags(dump, arguments.common, request.fusion);
  return dump;
}

CLI::App& add_inspect(CLI::App& app, InspectArguments& arguments) {
  CLI::App& inspect =
      add_command(app, "inspect", "Say what a dump, a model or a bundle holds", kInspectExamples);
  inspect.add_option("PATH", arguments.path, "A folder, an archive or a file")
      ->required()
      ->type_name("");
  inspect
      .add_option(
          "-o,--output", arguments.output,
          "For a model: write its graph, weights and encodings as report.html and analysis.qscope")
      ->option_text("DIR");
  add_side_file_flag(inspect, arguments.side_files);
  add_output_flags(inspect, arguments.common);
  add_limit_flags(inspect, arguments.common);
  return inspect;
}

CLI::App& add_merge(CLI::App& app, MergeArguments& arguments) {
  CLI::App& merge =
      add_command(app, "merge", "Join the shards of a comparison or a calibration", kMergeExamples);
  merge
      .add_option("SHARD", arguments.shards,
                  "All .qshard files of one run, or folders that hold them")
      ->required()
      ->type_name("");
  add_analysis_flags(merge, arguments.common);
  merge
      .add_option("-o,--output", arguments.output,
                  "A folder for a comparison's reports, or a .qstats file for a calibration")
      ->option_text("PATH");
  add_runtime_flags(merge, arguments.common);
  add_provider_flags(merge, arguments.common);
  return merge;
}

CLI::App& add_report(CLI::App& app, ReportArguments& arguments) {
  CLI::App& report =
      add_command(app, "report", "Show a saved analysis in any format", kReportExamples);
  report
      .add_option("BUNDLE", arguments.bundles,
                  "An analysis.qscope, or the folder that holds it. Several give a summary")
      ->required()
      ->type_name("");
  add_analysis_flags(report, arguments.common);
  report
      .add_option("--format", arguments.format,
                  "text, html, md, csv, json, xslim, msprobe, map, qscope or site. Default: by the "
                  "extension "
                  "of -o, or else text")
      ->option_text("FORMAT");
  report
      .add_option("-o,--output", arguments.output, "A file or a folder. Default: standard output")
      ->option_text("PATH");
  report
      .add_flag("--with-samples", arguments.with_samples,
                "Let a site hold the samples' pictures, names and values")
      ->group("Results");
  add_limit_flags(report, arguments.common);
  return report;
}

CLI::App& add_page(CLI::App& app, PageArguments& arguments) {
  CLI::App& page =
      add_command(app, "page", "Open the page, which compares models in a browser", kPageExamples);
  page.add_option("-o,--output", arguments.output,
                  "Write it instead: to an .html file, or to a folder as index.html")
      ->option_text("PATH");
  add_output_flags(page, arguments.common);
  return page;
}

/// To CLI11, msprobe's short flags would be several flags in a row.
std::string spelled_out(const std::string& word) {
  if (word == "-gp") return "--golden_path";
  if (word == "-tp") return "--target_path";
  return word == "-ofs" ? "--onnx_fusion_switch" : word;
}

}  // namespace

std::optional<Arguments> parse_arguments(std::span<const std::string> words) {
  CLI::App app("Quantizes ONNX models, and finds the layers at which they lose accuracy.",
               "quantscope");
  app.set_version_flag("--version", std::string("quantscope"),
                       "Show Quantscope's version and ONNX Runtime's");
  app.footer(kExamples)->require_subcommand(0, 1);
  app.formatter(help_formatter());
  CompareArguments compare;
  QuantizeArguments quantize;
  TuneArguments tune;
  AuditArguments audit;
  TransformArguments transform;
  InitArguments init;
  DumpArguments dump;
  InspectArguments inspect;
  MergeArguments merge;
  ReportArguments report;
  PageArguments page;
  const CLI::App& compare_command = add_compare(app, compare);
  const CLI::App& quantize_command = add_quantize(app, quantize);
  const CLI::App& tune_command = add_tune(app, tune);
  const CLI::App& audit_command = add_audit(app, audit);
  const CLI::App& transform_command = add_transform(app, transform);
  const CLI::App& init_command = add_init(app, init);
  const CLI::App& dump_command = add_dump(app, dump);
  const CLI::App& inspect_command = add_inspect(app, inspect);
  const CLI::App& merge_command = add_merge(app, merge);
  const CLI::App& report_command = add_report(app, report);
  const CLI::App& page_command = add_page(app, page);
  std::vector<std::string> last_first;
  std::transform(words.rbegin(), words.rend(), std::back_inserter(last_first), spelled_out);
  try {
    app.parse(last_first);
  } catch (const CLI::CallForVersion&) {
    return VersionArguments();
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw bad_usage(app, error);
  }
  if (quantize_command.parsed()) {
    settle(quantize, quantize_command);
    return quantize;
  }
  if (tune_command.parsed()) {
    check_analysis_flags(tune.common, true);
    return tune;
  }
  if (audit_command.parsed()) {
    check_analysis_flags(audit.common, audit.output.has_value());
    return audit;
  }
  if (transform_command.parsed()) return transform;
  if (init_command.parsed()) return init;
  if (dump_command.parsed()) return dump;
  if (inspect_command.parsed()) return inspect;
  if (merge_command.parsed()) {
    check_analysis_flags(merge.common, merge.output.has_value());
    return merge;
  }
  if (report_command.parsed()) return report;
  if (page_command.parsed()) return page;
  if (!compare_command.parsed()) {
    throw InputError("usage", "no command is given",
                     "Try 'quantscope compare REFERENCE CANDIDATE', or 'quantscope --help'");
  }
  settle(compare, compare_command);
  return compare;
}

}  // namespace quantscope
