#include "core/dumps/formats/runs.h"

#include <algorithm>
#include <cctype>
#include <format>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/strings.h"
#include "core/dumps/paths.h"
#include "core/samples/remarks.h"

namespace quantscope::dumps {
namespace {

bool has_word(std::string_view path, std::string_view words) {
  std::string text = lower_case(path);
  std::ranges::replace_if(text, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  const std::vector<std::string_view> found = split(text, ' ');
  return std::ranges::find_first_of(found, split(words, ' ')) != found.end();
}

/// The path up to its first folder, or file of many tensors, that is named as a reference run.
std::string_view reference_run_of(std::string_view path) {
  const std::string_view holder = container_of(path);
  if (names_device_run(holder)) return {};
  size_t end = 0;
  for (const std::string_view part : split(holder, '/')) {
    end += part.size() + 1;
    if (names_reference_run(without_extension(part))) return holder.substr(0, end - 1);
  }
  return {};
}

}  // namespace

bool names_reference_run(std::string_view path) {
  return has_word(path, "gold golden ref reference expected cpu float float32 fp32 onnx onnxrt") &&
         !names_device_run(path);
}

bool names_device_run(std::string_view path) {
  return has_word(path,
                  "quant quantsim quantized qdq int8 sim simulator runtime board device npu dpu "
                  "dsp htp trt");
}

std::string_view container_of(std::string_view path) {
  const size_t member = path.find('#');
  return member == std::string_view::npos ? parent_folder(path) : path.substr(0, member);
}

void note_choice(Dump& dump, const std::string& chosen, const std::vector<std::string>& others) {
  dump.notes.push_back("Of several runs, " + chosen +
                       " was read; to read another, name it: " + first_few(others) + ".");
}

void skip_run(Dump& dump, const std::string& path) {
  if (std::ranges::count(dump.skipped, path, &SkippedFile::path) > 0) return;
  dump.skipped.push_back({path, "it is another run", SkippedFile::Kind::other_run});
}

void require_device_run(const Dump& dump) {
  const std::vector<DumpTensor>& tensors = dump.samples.front().tensors;
  std::string_view run;
  for (const DumpTensor& tensor : tensors) {
    if (tensor.role == DumpRole::graph_input || tensor.name.starts_with("input")) continue;
    run = reference_run_of(tensor.path);
    if (run.empty()) return;
  }
  for (const SkippedFile& file : dump.skipped) {
    if (run.empty() || file.kind != SkippedFile::Kind::lost || file.path.starts_with(run)) continue;
    throw InputError(
        dump.path,
        std::format("the device's run cannot be read ('{}': {}), and {} is a reference run",
                    file.path, file.reason, run),
        "Copy or dump the device's run again, or name that reference run to compare it");
  }
}

}  // namespace quantscope::dumps
