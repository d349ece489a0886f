#include "core/samples/given_data.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/base/strings.h"
#include "core/io/archives/zip.h"
#include "core/io/archives/zips_as_folders.h"
#include "core/samples/arrays/literal.h"
#include "core/samples/arrays/raw_files.h"
#include "core/samples/audio/audio_source.h"
#include "core/samples/file_list.h"
#include "core/samples/folder.h"
#include "core/samples/images/image_layout.h"
#include "core/samples/text/text_file.h"
#include "core/samples/text/token_inputs.h"

namespace quantscope::inline samples {
namespace {

struct DataFlag {
  const InputSpec* input;  ///< null if the flag names none
  std::string value;
  RawFormat raw;
};

DataFlag parse_flag(const Files& files, Inputs inputs, std::string_view text) {
  const std::string subject = "--data " + std::string(text);
  const InputSpec* input = take_input_prefix(inputs, text);
  std::string value(text);
  if (value.empty()) throw InputError(subject, "names no file", "Write --data [INPUT=]PATH");
  if (files.kind(value) != PathKind::missing) return {input, value};
  if (input != nullptr && is_literal(value)) return {input, value};
  const RawFormat raw = take_raw_format(text);
  value = text;
  if (files.kind(value) != PathKind::missing) return {input, value, raw};
  if (const size_t colon = value.rfind(':');
      colon != std::string::npos && files.kind(value.substr(0, colon)) != PathKind::missing) {
    throw InputError(subject,
                     "'" + value.substr(colon + 1) + "' is not a raw file's type or layout",
                     "Write one type, such as float32 or uint8, and nhwc or nchw if needed");
  }
  if (const size_t equals = value.find('='); input == nullptr && equals < value.find('/')) {
    throw no_such_input(subject, value.substr(0, equals), inputs);
  }
  throw InputError(value, "no such file or folder",
                   is_literal(value) ? "For a number, write --data INPUT=" + value
                                     : "Check the path given to --data");
}

std::vector<std::string> npz_keys(const Files& files, const std::string& path, Inputs inputs) {
  std::vector<std::string> keys;
  const std::unique_ptr<Files> arrays = open_zip(files.open(path), path);
  for (const std::string& entry : arrays->list("")) {
    if (entry.ends_with(".npy")) keys.emplace_back(file_stem(entry));
  }
  // A key with a slash lies in a folder of the archive.
  for (const InputSpec& input : inputs) {
    if (input.name.find('/') == std::string::npos) continue;
    if (arrays->kind(input.name + ".npy") == PathKind::file) keys.push_back(input.name);
  }
  return keys;
}

class Router {
 public:
  Router(const Files& files, Inputs inputs, std::span<const DataFlag> flags, Remarks& remarks)
      : files_(files), inputs_(inputs), remarks_(remarks) {
    for (const InputSpec& input : inputs) {
      const bool named = std::ranges::count(flags, &input, &DataFlag::input) > 0;
      if (!named && !input.is_state) open_inputs_.push_back(&input);
    }
    for (const DataFlag& flag : flags) route(flag);
    if (!unused_keys_.empty()) {
      const std::vector<std::string> keys(unused_keys_.begin(), unused_keys_.end());
      const bool may_be_misspelt = std::ranges::any_of(
          open_inputs_, [&](const InputSpec* input) { return !given_.contains(input); });
      (may_be_misspelt ? remarks.warnings : remarks.notes)
          .push_back("Skipped npz keys that feed no input: " + first_few(keys) + ".");
    }
  }

  GivenByInput take_result() { return std::move(given_); }

 private:
  void route(const DataFlag& flag) {
    if (files_.kind(flag.value) == PathKind::missing) {
      if (given_.contains(flag.input)) throw conflict(*flag.input, flag.value);
      given_[flag.input] = {.origins = {flag.value}, .numbers = flag.value};
      return;
    }
    std::vector<DataFile> found = files_behind(flag);
    if (flag.raw != RawFormat() && std::ranges::count(found, FileKind::raw, &DataFile::kind) == 0) {
      throw InputError("--data " + flag.value, "only bin and raw files take a type or a layout",
                       "Leave it out");
    }
    for (DataFile& file : found) {
      if (file.kind() == FileKind::raw) file.raw = flag.raw;
      if (flag.input != nullptr) file.input = flag.input;
      if (file.kind() == FileKind::npz) {
        add_npz(std::move(file), flag);
      } else {
        add(std::move(file), flag);
      }
    }
  }

  std::vector<DataFile> files_behind(const DataFlag& flag) const {
    const std::string& path = flag.value;
    if (files_.kind(path) == PathKind::folder) return files_in_folder(files_, path, remarks_);
    if (names_data(path)) return {{.path = path, .name = std::string(file_name(path))}};
    if (kind_of_file(path) == FileKind::list) {
      const InputSpec* ids = flag.input ? flag.input : token_input(inputs_);
      if (ids && ids->role() == InputRole::token_ids && holds_text(files_, path))
        return {{.path = path, .name = std::string(file_name(path)), .input = ids}};
      const auto columns = flag.input != nullptr ? std::vector{flag.input} : open_inputs_;
      return files_in_list(files_, path, inputs_, columns, remarks_);
    }
    throw InputError(path, extension(path) + " files are not read as data",
                     "Give " + std::string(kDataFormats) +
                         " files, a folder or a zip of them, or a .txt or .csv list of them");
  }

  void add_npz(DataFile file, const DataFlag& flag) {
    const std::vector<std::string> keys = npz_keys(files_, file.path, inputs_);
    if (keys.size() == 1 && (file.input != nullptr || find_input(inputs_, keys[0]) == nullptr)) {
      file.key = keys[0];
      add(std::move(file), flag);
      return;
    }
    bool any_used = false;
    for (const std::string& key : keys) {
      const InputSpec* input = find_input(inputs_, key);
      if (input == nullptr || !takes_key(*input, file)) {
        unused_keys_.insert(key);
        continue;
      }
      add({file.path, file.name, input, key, file.found_in}, flag);
      any_used = true;
    }
    if (!any_used) {
      throw InputError(file.path,
                       keys.empty() ? "holds no arrays"
                                    : "none of its keys (" + first_few(keys) +
                                          ") names an input that takes this file",
                       "Save it with numpy.savez, with these keys: " + quoted_names(inputs_));
    }
  }

  void add(DataFile file, const DataFlag& flag) {
    if (file.input == nullptr) file.input = &guess_input(file, flag);
    GivenData& data = given_[file.input];
    const auto is_mixed = [&](FileKind kind) { return data.has(kind) != (file.kind() == kind); };
    if (!data.origins.empty() &&
        (data.files.empty() ||
         std::ranges::any_of(std::array{FileKind::image, FileKind::audio, FileKind::list},
                             is_mixed))) {
      throw conflict(*file.input, file.path);
    }
    if (data.origins.empty() || data.origins.back() != flag.value) {
      data.origins.push_back(flag.value);
    }
    data.files.push_back(std::move(file));
  }

  const InputSpec& guess_input(const DataFile& file, const DataFlag& flag) const {
    if (const InputSpec* input = input_in_file_name(file)) return *input;
    std::vector<const InputSpec*> fitting = open_inputs_;
    if (fitting.size() > 1 && file.kind() == FileKind::image) {
      std::erase_if(fitting, [](const InputSpec* input) { return !image_layout(*input); });
    }
    if (fitting.size() > 1 && file.kind() == FileKind::audio)
      std::erase_if(fitting, [](const InputSpec* input) { return !may_take_audio(*input); });
    if (fitting.size() == 1) return *fitting.front();
    const InputSpec* namesake = find_input(inputs_, file_name(parent_folder(file.path)));
    if (std::ranges::count(fitting, namesake) > 0) return *namesake;
    throw InputError(flag.value, "it is not clear which input this feeds",
                     "Write --data INPUT=" + flag.value + " with one of " + quoted_names(inputs_));
  }

  /// As in attention_mask.npy, or by position, as in the input_1.pb of ONNX's test data.
  const InputSpec* input_in_file_name(const DataFile& file) const {
    if (file.kind() == FileKind::image || file.kind() == FileKind::audio) return nullptr;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (file_name(file.path) == "input_" + std::to_string(i) + ".pb") return &inputs_[i];
    }
    return find_input(inputs_, file_stem(file.path));
  }

  /// A flag that names an input goes before an npz key that does.
  bool takes_key(const InputSpec& input, const DataFile& npz) const {
    if (npz.input != nullptr) return npz.input == &input;
    return input.is_state || std::ranges::count(open_inputs_, &input) > 0;
  }

  InputError conflict(const InputSpec& input, const std::string& subject) const {
    return {subject,
            "input '" + input.name + "' already has data from " + given_.at(&input).origins.back(),
            "Give each input images, arrays or one list of numbers, not a mix"};
  }

  const Files& files_;
  Inputs inputs_;
  Remarks& remarks_;
  /// Those that no flag names and that are no state.
  std::vector<const InputSpec*> open_inputs_;
  std::set<std::string> unused_keys_;
  GivenByInput given_;
};

}  // namespace

std::string GivenData::counted_in_use(size_t count, size_t per_sample,
                                      std::string_view noun) const {
  const std::string all = counted(count, noun);
  if (!most_samples || *most_samples < 1 ||
      std::cmp_greater_equal(*most_samples, count / per_sample))
    return all;
  return std::to_string(static_cast<size_t>(*most_samples) * per_sample) + " of the " + all;
}

GivenByInput find_given_data(const Files& files, Inputs inputs, std::span<const std::string> flags,
                             Remarks& remarks) {
  const ZipsAsFolders unzipped(files);
  std::vector<DataFlag> parsed;
  for (const std::string& flag : flags) parsed.push_back(parse_flag(unzipped, inputs, flag));
  return Router(unzipped, inputs, parsed, remarks).take_result();
}

}  // namespace quantscope::inline samples
