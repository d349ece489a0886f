#include <chrono>
#include <format>

#include "core/base/strings.h"
#include "core/config/model_inputs.h"
#include "core/jobs/dump_job.h"
#include "core/samples/random/shape_range.h"
#include "native/cli/commands/commands.h"
#include "native/cli/commands/local_host.h"
#include "native/platform/staged_folder.h"

namespace quantscope::native {
namespace {

uint64_t microseconds_since_1970() {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

void add_new(std::vector<std::string>& sentences, const std::vector<std::string>& more) {
  for (const std::string& sentence : more) {
    if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(sentence);
  }
}

/// With --shape-range, each shape gets a folder.
jobs::WrittenDump write_dumps(const config::DumpArguments& arguments, StagedFolder& folder,
                              const Caller& caller) {
  const auto& [input_data, shape_range] = arguments.inputs;
  config::DumpRequest request = arguments.request;
  const std::vector<std::string> shapes =
      shape_range.empty() ? std::vector{request.data.input_shape} : expand_shape_range(shape_range);
  const DiskFiles files(caller.files_in_memory());
  config::apply_input_data(files, request.model, input_data, request.data);

  const LocalHost local(arguments.common, files, caller);
  jobs::WrittenDump all;
  for (const std::string& shape : shapes) {
    const std::string within = shape_range.empty() ? "" : shape_folder_name(shape);
    const auto sink = [&](const NamedBytes& file) {
      folder.write(join_path(within, file.name), file.bytes);
    };
    request.data.input_shape = shape;
    request.time = microseconds_since_1970();
    const jobs::WrittenDump dump = local.run_interruptibly(
        [&](const Host& host) { return jobs::run_dump(request, host, sink); });
    for (const std::string& sample : dump.samples) all.samples.push_back(join_path(within, sample));
    for (const auto& [path, tensor, bytes] : dump.files) {
      all.files.push_back({join_path(within, path), tensor, bytes});
    }
    add_new(all.notes, dump.notes);
    add_new(all.warnings, dump.warnings);
  }
  return all;
}

std::string in_words(const jobs::WrittenDump& dump, const std::string& folder,
                     const Caller& caller) {
  uint64_t bytes = 0;
  for (const jobs::WrittenFile& file : dump.files) bytes += file.bytes;
  std::vector<report::outline::Section> sections = {
      {.title = std::format("Wrote {} to {}: {}, {:.1f} MB", counted(dump.samples.size(), "sample"),
                            folder, counted(dump.files.size(), "file"),
                            static_cast<double>(bytes) / 1e6),
       .items = dump.notes}};
  if (!dump.warnings.empty()) {
    sections.push_back(
        {.title = "Warnings", .items = dump.warnings, .tone = report::outline::Tone::warning});
  }
  return report::terminal_report(sections, caller.style());
}

}  // namespace

bool run_command(const config::DumpArguments& arguments, Caller& caller) {
  StagedFolder folder(arguments.output);
  const jobs::WrittenDump dump = write_dumps(arguments, folder, caller);
  folder.publish();
  caller.print(arguments.common.json ? jobs::to_json(dump) + "\n"
                                     : in_words(dump, arguments.output, caller));
  return true;
}

}  // namespace quantscope::native
