#include "core/dumps/formats/tables/side_tables.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/strings.h"
#include "core/dumps/formats/loose_file.h"
#include "core/dumps/formats/tables/apply_table.h"
#include "core/dumps/names.h"
#include "core/samples/remarks.h"

namespace quantscope::dumps {

struct SideTables::Kind {
  std::string_view marks;    ///< one of which is near the start of its text
  char opening;              ///< its first character, or 0 for any
  std::string_view endings;  ///< of the names that it usually has
  std::string_view formats;  ///< the first words of the formats that it goes with
  TensorTable (*read)(const DumpFile& file);
};

namespace {

bool any_word(std::string_view words, const std::function<bool(std::string_view)>& fits) {
  return std::ranges::any_of(split(words, ' '), fits);
}

bool has_codes_without_scale(const Dump& dump) {
  return std::ranges::any_of(dump.samples.front().tensors, [](const DumpTensor& tensor) {
    return !tensor.encoding && !is_float(tensor.type) && bits_of(tensor.type) <= 16;
  });
}

/// Half the names of the shorter list are in the other: two models may both have an "input".
bool describes(const TensorTable& table, const DumpSample& sample) {
  NameSet names;
  for (const DeclaredTensor& tensor : table.tensors) names.insert(unmangled(tensor.name));
  const size_t shared = std::ranges::count_if(sample.tensors, [&](const DumpTensor& tensor) {
    return names.contains(unmangled(tensor.name));
  });
  return shared > 0 && 2 * shared >= std::min(names.size(), sample.tensors.size());
}

}  // namespace

std::span<const SideTables::Kind> SideTables::kinds() {
  static constexpr auto kKinds = std::to_array<Kind>({
      {R"("model.cpp" "converter_command" "axis_format")", '{', "_net.json", "QNN", read_qnn_net},
      {"inferences_completed: tensor_name:", 0, "execution_metadata.yaml", "QNN",
       read_qnn_metadata},
      {R"("activation_encodings" "param_encodings" "encodings" "quantizer_args")", '{',
       ".encodings .encodings.json", "QNN AIMET", read_aimet_encodings},
      {"TRT-", 'T', ".cache .table", "Polygraphy", read_tensorrt_cache},
  });
  return kKinds;
}

const SideTables::Kind* SideTables::kind_of(const DumpFile& file) {
  const std::string start = text_start(file);
  for (const Kind& kind : kinds()) {
    const bool is_marked = any_word(
        kind.marks, [&](std::string_view mark) { return start.find(mark) != std::string::npos; });
    // YAML has no opening of its own, and a long command may push its marks out of sight.
    if (kind.opening
            ? start.starts_with(kind.opening) && is_marked
            : file.path.ends_with(kind.endings) || (is_marked && extension(file.path) == ".yaml")) {
      return &kind;
    }
  }
  return nullptr;
}

SideTables::SideTables(DumpListing& listing, Dump& dump) {
  for (DumpFile& file : listing.side_files) {
    if (const Kind* kind = kind_of(file)) {
      found_.push_back({kind, file.path, kind->read(file)});
      file.taken = true;
    }
  }
  for (DumpFile& file : listing.files) {
    if (const Kind* kind = kind_of(file)) {
      take(file, dump, [&] { found_.push_back({kind, file.path, kind->read(file)}); });
    }
  }
}

void SideTables::add_nearby(const Kind& kind, DumpListing& listing, Dump& dump) {
  std::vector<Found> fitting;
  std::vector<std::string> paths;
  for (DumpFile& file : listing.nearby) {
    const auto ends = [&](std::string_view ending) { return file.path.ends_with(ending); };
    if (!any_word(kind.endings, ends) || kind_of(file) != &kind) continue;
    take(file, dump, [&] {
      TensorTable table = kind.read(file);
      if (!describes(table, dump.samples.front())) return;
      fitting.push_back({&kind, file.path, std::move(table)});
      paths.push_back(file.path);
    });
  }
  if (fitting.size() == 1) found_.push_back(std::move(fitting.front()));
  if (fitting.size() > 1) {
    dump.notes.push_back("Several files nearby could describe the dump (" + first_few(paths) +
                         "); name the right one with --side-file.");
  }
}

void SideTables::apply(DumpListing& listing, Dump& dump) {
  if (dump.samples.empty()) {
    for (const Found& found : found_) {
      dump.skipped.push_back(
          {found.path, "it describes tensors, but holds none", SkippedFile::Kind::stray});
    }
    return;
  }
  const bool lacks_scales = dump.encodings.empty() && has_codes_without_scale(dump);
  for (const Kind& kind : kinds()) {
    const bool is_own = any_word(
        kind.formats, [&](std::string_view word) { return dump.format.starts_with(word); });
    if ((is_own || lacks_scales) && std::ranges::count(found_, &kind, &Found::kind) == 0) {
      add_nearby(kind, listing, dump);
    }
  }
  for (const Found& found : found_) apply_table(found.table, found.path, dump);
}

}  // namespace quantscope::dumps
