// libFuzzer's entry to every parser of ours; --target=NAME chooses one. A parser may accept an
// input or throw InputError, and all else is a finding.
//
// An input is a folder: each file follows a line "@@@ its/path". Checksums would stop nearly every
// mutation, so the targets for our own archives pack that folder themselves.

#include <cstdlib>
#include <iostream>
#include <map>

#include "core/analysis/bundle.h"
#include "core/analysis/json.h"
#include "core/analysis/redact.h"
#include "core/calibrate/statistics_file.h"
#include "core/config/pass_config.h"
#include "core/config/xslim_config.h"
#include "core/dumps/match/dump_map.h"
#include "core/dumps/open_dump.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/intake/om_model.h"
#include "core/jobs/shards/merge_job.h"
#include "core/report/formats/terminal.h"
#include "core/report/report_files.h"
#include "core/samples/images/aipp_file.h"
#include "core/samples/labels/label_file.h"
#include "core/samples/samples.h"
#include "core/side_files/side_file.h"
#include "core/targets/target_file.h"
#include "core/tensor/npy.h"
#include "tests/support/memory_files.h"

namespace quantscope {
namespace {

struct Folder {
  std::vector<NamedBytes> entries;
  MemoryFiles files;  ///< the entries, under "in/"
};

Folder folder_in(std::string_view input) {
  constexpr std::string_view kMark = "\n@@@ ";
  Folder folder;
  for (size_t at = input.find(kMark); at != std::string_view::npos;) {
    input.remove_prefix(at + kMark.size());
    at = input.find(kMark);
    const std::string_view entry = input.substr(0, at);
    const size_t line = entry.find('\n');
    if (line == std::string_view::npos || line == 0 || line > 255) continue;
    const auto& [name, bytes] = folder.entries.emplace_back(std::string(entry.substr(0, line)),
                                                            std::string(entry.substr(line + 1)));
    folder.files.add("in/" + name, bytes);
  }
  return folder;
}

void attempt(const auto& parse) {
  try {
    parse();
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
}

void for_each_file(const Folder& folder, const auto& parse) {
  for (const NamedBytes& entry : folder.entries) attempt([&] { parse("in/" + entry.name); });
}

void read_whole(const dumps::Dump& dump) {
  for (const dumps::DumpSample& sample : dump.samples) {
    for (const dumps::DumpTensor& tensor : sample.tensors) attempt(tensor.read);
  }
}

/// The first file or folder at the top is the dump, and the others are its side files.
void dumps(const Folder& folder) {
  std::vector<std::string> tops;
  for (const NamedBytes& entry : folder.entries) {
    const std::string top = "in/" + entry.name.substr(0, entry.name.find('/'));
    if (std::ranges::count(tops, top) == 0) tops.push_back(top);
  }
  if (tops.empty()) return;
  attempt([&] { read_whole(dumps::open_dump(folder.files, tops[0], std::span(tops).subspan(1))); });
  if (tops.size() > 1) read_whole(dumps::open_dump(folder.files, "in"));
}

/// Arrays, and all else that --data and --labels take.
void data(const Folder& folder) {
  const std::vector<InputSpec> inputs = {{.name = "x", .shape = Shape{1, 3, 4, 4}}};
  for_each_file(folder, [&](const std::string& path) {
    attempt([&] { read_npy(*folder.files.open(path), path); });
    attempt([&] { read_label_file(folder.files, path); });
    const auto samples = open_samples({folder.files, load_tensor}, inputs, {.data = {path}});
    samples->load(samples->size() - 1);
  });
}

void bundles(const Folder& folder) {
  const Analysis analysis = read_bundle(file_in_memory(write_zip(folder.entries)), "in");
  to_json(redacted(analysis), JsonDetail::full);
  report::terminal_report(analysis, {});
  report::report_files(analysis, "");
}

void statistics(const Folder& folder) {
  MemoryFiles files;
  files.add("in", write_zip(folder.entries));
  attempt([&] { calibrate::read_statistics(files.open("in"), "in"); });
  const jobs::ShardSet set = jobs::open_shards({"in"}, files);
  set.identity.kind == jobs::ShardKind::calibration ? void(jobs::merge_calibration(set))
                                                    : void(jobs::request_to_merge(set));
}

void configs(const Folder& folder) {
  for_each_file(folder, [&](const std::string& path) {
    attempt([&] { config::read_xslim_config(folder.files, path, {}); });
    attempt([&] { config::read_transform_config(path, folder.files); });
    attempt([&] { targets::load_target(path, folder.files); });
    attempt([&] { read_aipp_file(folder.files, path); });
    dumps::read_dump_map(folder.files, path);
  });
}

void side_files(const Folder& folder) {
  for_each_file(folder, [&](const std::string& path) {
    attempt([&] { jobs::read_om_model(folder.files, path); });
    side_files::read_side_file(*folder.files.open(path), path);
  });
}

void models(const Folder& folder) {
  for_each_file(folder, [&](const std::string& path) { load_model(folder.files, path); });
}

void (*target)(const Folder&) = nullptr;

void choose_target(std::span<char*> words) {
  const std::map<std::string, decltype(target)> targets = {
      {"dumps", dumps},           {"data", data},       {"bundles", bundles},
      {"statistics", statistics}, {"configs", configs}, {"side_files", side_files},
      {"models", models}};
  for (const auto& [name, function] : targets) {
    if (std::ranges::count(words, "--target=" + name) > 0) target = function;
  }
  if (target) return;
  std::cerr << "Name a parser with --target=NAME.\n";
  std::exit(2);
}

}  // namespace
}  // namespace quantscope

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's own
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  quantscope::choose_target({*words, static_cast<size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  using namespace quantscope;
  attempt([&] { target(folder_in({reinterpret_cast<const char*>(bytes), size})); });
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
