#include "core/jobs/speech/speech_folder.h"

#include <algorithm>
#include <format>
#include <functional>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {
namespace {

std::vector<std::string> models_called(std::span<const std::string> paths, std::string_view start) {
  std::vector<std::string> found;
  for (const std::string& path : paths) {
    if (extension(path) == ".onnx" && file_name(path).starts_with(start)) found.push_back(path);
  }
  return found;
}

std::string one_version(std::vector<std::string> names, const std::string& folder,
                        bool is_candidate) {
  const auto is_plain = [](const std::string& name) {
    return name.ends_with("_model.onnx") || name.ends_with("_merged.onnx") ||
           name.ends_with("coder.onnx");
  };
  if (std::ranges::any_of(names, [&](auto& name) { return is_plain(name) != is_candidate; }))
    std::erase_if(names, [&](auto& name) { return is_plain(name) == is_candidate; });
  if (names.size() > 1) {
    throw InputError(folder, "it has several versions of a model: " + first_few(names),
                     "Put one encoder and one decoder in a folder of their own");
  }
  return join_path(folder, names.at(0));
}

}  // namespace

bool are_speech_files(std::span<const std::string> paths) {
  return !models_called(paths, "encoder").empty() && !models_called(paths, "decoder").empty();
}

bool is_speech_folder(const Files& files, const std::string& path) {
  return files.kind(path) == PathKind::folder && are_speech_files(files.list(path));
}

SpeechFiles speech_files_in(const Files& files, const std::string& folder, bool is_candidate) {
  const std::vector<std::string> names = files.list(folder);
  std::vector<std::string> decoders = models_called(names, "decoder");
  const auto mentions = [](std::string_view word) {
    return [word](const std::string& name) { return name.find(word) != std::string::npos; };
  };
  SpeechFiles found{one_version(models_called(names, "encoder"), folder, is_candidate)};
  if (std::ranges::any_of(decoders, mentions("merged"))) {
    std::erase_if(decoders, std::not_fn(mentions("merged")));
  } else if (!std::ranges::all_of(decoders, mentions("with_past"))) {
    const auto later = std::ranges::find_if(decoders, mentions("with_past"));
    if (later != decoders.end()) found.later_decoder = join_path(folder, *later);
    std::erase_if(decoders, mentions("with_past"));
  }
  found.decoder = one_version(std::move(decoders), folder, is_candidate);
  return found;
}

}  // namespace quantscope::jobs
