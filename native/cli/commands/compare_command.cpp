#include <algorithm>
#include <format>

#include "core/analysis/redact.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/config/model_inputs.h"
#include "core/dumps/open_dump.h"
#include "core/jobs/input_files.h"
#include "core/jobs/reproducer_job.h"
#include "core/report/formats/markdown.h"
#include "core/report/summary.h"
#include "core/samples/random/shape_range.h"
#include "native/cli/commands/commands.h"
#include "native/cli/commands/gates.h"
#include "native/cli/commands/local_host.h"
#include "native/cli/commands/results_folder.h"
#include "native/cli/commands/shard_output.h"
#include "native/vendor/device_run.h"

namespace quantscope::native {
namespace {

JsonDetail detail_of(const config::CommonArguments& common) {
  return common.detail ? JsonDetail::full : JsonDetail::summary;
}

void write_reproducer(const jobs::Reproducer& reproducer, const std::filesystem::path& folder,
                      const DiskFiles& files) {
  const std::filesystem::path data = folder / jobs::Reproducer::kDataFolder;
  OutputFolder(folder).write(reproducer.files, files);
  OutputFolder(data).write(reproducer.data, files);
  // An earlier layer may have had more inputs.
  std::error_code absent;
  for (size_t i = reproducer.data.size() - 1;
       std::filesystem::remove(data / std::format("input_{}.pb", i), absent);)
    ++i;
}

config::CompareRequest request_of(const config::CompareArguments& arguments, const Files& files) {
  config::CompareRequest request = arguments.request;
  config::apply_input_data(files, request.model.empty() ? request.reference : request.model,
                           arguments.inputs.input_data, request.data);
  return request;
}

Analysis analyse(const config::CompareArguments& arguments, const DiskFiles& files,
                 const LocalHost& local, Caller& caller) {
  const auto compare = [&](const config::CompareRequest& request) {
    if (arguments.reproducer) jobs::check_reproducer(request, *arguments.reproducer, files);
    return local.run([&](const Host& host) {
      Analysis analysis = jobs::run_compare(request, host);
      if (!arguments.reproducer) return analysis;
      const std::string folder = join_path(arguments.output.value(), "reproducer");
      try {
        write_reproducer(jobs::run_reproducer(request, analysis, *arguments.reproducer, host),
                         folder, files);
        analysis.provenance.notes.push_back(std::format(
            "The layer '{}' is in {} as an ONNX test case.", *arguments.reproducer, folder));
      } catch (const InputError& error) {
        analysis.warnings.push_back(std::string("No reproducer was written. ") + error.what());
      }
      return analysis;
    });
  };
  if (DeviceRun::is_needed(arguments, files)) {
    const DeviceRun run(arguments, files, caller);
    Analysis analysis = compare(run.request());
    run.annotate(analysis);
    return analysis;
  }

  Analysis analysis = compare(request_of(arguments, files));
  const auto warn_unused = [&](const std::string& flag) {
    analysis.warnings.push_back(flag + " has no effect: nothing was run on a device.");
  };
  if (arguments.device.number) warn_unused("--rank");
  if (!arguments.device.output_size.empty()) warn_unused("--output_size");
  return analysis;
}

/// As it goes into files and JSON. The terminal's text stays whole, as it stays on the machine.
Analysis to_share(Analysis analysis, const config::CommonArguments& common) {
  return common.redact ? redacted(analysis) : std::move(analysis);
}

void save(const Analysis& analysis, const ResultsFolder& folder,
          const config::CompareArguments& arguments, const DiskFiles& files, Caller& caller) {
  const bool was_random = arguments.request.data.data.empty() &&
                          arguments.inputs.input_data.empty() &&
                          !analysis.provenance.candidate.is_dump;
  const std::vector<std::string> remarks = folder.write(
      analysis, caller.viewer(),
      was_random && !arguments.common.redact ? jobs::random_inputs_of(arguments.request, files)
                                             : std::nullopt);
  if (arguments.common.quiet) return;
  for (const std::string& remark : remarks) caller.tell(remark);
}

void point_to(const std::string& file, const config::CommonArguments& common, Caller& caller) {
  if (caller.viewer().empty()) caller.tell(kNoViewer);
  if (!common.quiet) caller.tell("Wrote the reports. Open " + file);
}

bool compare_once(const config::CompareArguments& arguments, const Gates& gates, DiskFiles& files,
                  Caller& caller) {
  const config::CommonArguments& common = arguments.common;
  std::optional<ResultsFolder> folder;
  if (arguments.output) folder.emplace(*arguments.output, arguments.request, files);
  Analysis analysis = analyse(arguments, files, LocalHost(common, files, caller), caller);
  if (!common.json) caller.print(report::terminal_report(analysis, caller.style()));
  analysis = to_share(std::move(analysis), common);
  caller.receive(analysis, {});
  if (common.json) caller.print(to_json(analysis, detail_of(common)) + "\n");
  if (folder) {
    save(analysis, *folder, arguments, files, caller);
    point_to(folder->path() / "report.html", common, caller);
  }
  return gates.pass(analysis, caller);
}

/// A dump has one shape, so each shape needs its own folder, in a dump as in the results.
config::CompareArguments for_shape(config::CompareArguments arguments, const std::string& shape,
                                   const Files& files) {
  const std::string folder = shape_folder_name(shape);
  config::CompareRequest& request = arguments.request;
  if (arguments.output) arguments.output = join_path(*arguments.output, folder);
  for (std::string* side : {&request.reference, &request.candidate}) {
    const bool is_to_be_dumped = arguments.device.command && side == &request.candidate;
    const bool is_folder = is_to_be_dumped ? !side->empty() && files.kind(*side) != PathKind::file
                                           : files.kind(*side) == PathKind::folder;
    if (!is_folder) continue;
    if (!is_to_be_dumped && files.kind(join_path(*side, folder)) != PathKind::folder) {
      throw InputError(*side, "it has no folder " + folder + " with the dump of that shape",
                       "Name the folder that holds one for each shape, or make them with --run");
    }
    *side = join_path(*side, folder);
  }
  const bool has_model =
      DeviceRun::is_needed(arguments, files) || !dumps::is_dump(files, request.reference);
  if (has_model) request.data.input_shape = shape;
  return arguments;
}

/// A shape that fails costs its own result, and not the others'.
std::vector<report::NamedResult> analyse_shapes(const config::CompareArguments& arguments,
                                                DiskFiles& files, Caller& caller) {
  const std::vector<std::string> shapes = expand_shape_range(arguments.inputs.shape_range);
  const LocalHost local(arguments.common, files, caller);
  std::vector<report::NamedResult> results;
  for (const std::string& shape : shapes) {
    report::NamedResult& result = results.emplace_back(shape);
    if (!arguments.common.quiet) {
      caller.tell(std::format("Shape {} of {}: {}", results.size(), shapes.size(), shape));
    }
    try {
      const config::CompareArguments one = for_shape(arguments, shape, files);
      std::optional<ResultsFolder> folder;
      if (one.output) folder.emplace(*one.output, one.request, files);
      Analysis analysis = to_share(analyse(one, files, local, caller), one.common);
      if (folder) save(analysis, *folder, one, files, caller);
      result.analysis = std::move(analysis);
    } catch (const InputError& error) {
      // The message may name a sample, and goes into the summary's files.
      if (arguments.common.redact) caller.tell(error.what());
      result.error = arguments.common.redact ? "The error is redacted." : error.what();
    }
  }
  return results;
}

bool compare_shapes(const config::CompareArguments& arguments, const Gates& gates, DiskFiles& files,
                    Caller& caller) {
  const config::CommonArguments& common = arguments.common;
  std::optional<OutputFolder> folder;
  if (arguments.output) folder.emplace(*arguments.output);
  const std::vector<report::NamedResult> results = analyse_shapes(arguments, files, caller);
  const auto has_failed = [](const report::NamedResult& result) { return !result.analysis; };
  const auto failed = static_cast<size_t>(std::ranges::count_if(results, has_failed));

  if (failed < results.size()) {
    const std::vector<report::outline::Section> summary = report::summary_sections(results);
    caller.print(common.json ? report::summary_json(results, detail_of(common)) + "\n"
                             : report::terminal_report(summary, caller.style()));
    if (folder) {
      folder->write({{"summary.md", report::markdown_report("input shapes", summary)},
                     {"summary.csv", report::summary_csv(results)}},
                    files);
      point_to(folder->path() / "summary.md", common, caller);
    }
  }
  bool passed = true;
  for (const report::NamedResult& result : results) {
    if (result.analysis) passed &= gates.pass(*result.analysis, caller, result.name);
  }
  if (failed == 0) return passed;
  const report::NamedResult& first = *std::ranges::find_if(results, has_failed);
  throw InputError("--shape-range",
                   std::format("{} of {} failed, first {}", failed,
                               counted(results.size(), "shape"), first.name),
                   first.error);
}

}  // namespace

bool run_command(const config::CompareArguments& given, Caller& caller) {
  config::CompareArguments arguments = given;
  arguments.request.metric = given.common.metric;
  DiskFiles files(caller.files_in_memory());
  if (arguments.shard) {
    const ShardOutput output(*arguments.shard, arguments.output, arguments.common, files);
    std::string bytes = LocalHost(arguments.common, files, caller).run([&](const Host& host) {
      return jobs::run_compare_shard(request_of(arguments, files), output.shard(), host);
    });
    output.write(std::move(bytes), caller);
    return true;
  }
  // All that can be refused is refused before the long part.
  const Gates gates(arguments.common, files);
  return arguments.inputs.shape_range.empty() ? compare_once(arguments, gates, files, caller)
                                              : compare_shapes(arguments, gates, files, caller);
}

}  // namespace quantscope::native
