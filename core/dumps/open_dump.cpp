#include "core/dumps/open_dump.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/dumps/formats/listing.h"
#include "core/dumps/formats/loose_file.h"
#include "core/dumps/formats/polygraphy_file.h"
#include "core/dumps/formats/readers.h"
#include "core/dumps/formats/run_folders.h"
#include "core/dumps/formats/tables/side_tables.h"
#include "core/io/archives/archive.h"
#include "core/samples/remarks.h"

namespace quantscope::dumps {
namespace {

InputError no_tensors(const Dump& dump) {
  std::vector<std::string> reasons;
  for (const SkippedFile& file : dump.skipped) {
    reasons.push_back(file.path + " (" + file.reason + ")");
  }
  return {dump.path,
          "it holds no tensors" + (reasons.empty() ? "" : ", only " + first_few(reasons)),
          "Name the folder, archive or file that the toolchain dumped its layers to"};
}

/// Two readers may have chosen the same key.
void make_keys_unique(DumpSample& sample) {
  NameSet keys;
  for (DumpTensor& tensor : sample.tensors) {
    while (!keys.insert(tensor.key).second) tensor.key += '\'';
  }
}

/// Nothing can measure complex numbers or floats of 8 bits.
void skip_unmeasurable(DumpSample& sample, Dump& dump) {
  std::erase_if(sample.tensors, [&](const DumpTensor& tensor) {
    if (tensor.type == ElementType::undefined || is_numeric(tensor.type)) return false;
    dump.skipped.push_back(
        {tensor.path, "its type, " + std::string(name_of(tensor.type)) + ", cannot be compared"});
    return true;
  });
}

void drop_empty_samples(Dump& dump) {
  std::erase_if(dump.samples, [](const DumpSample& sample) { return sample.tensors.empty(); });
}

void read_heap(DumpListing& listing, Dump& dump) {
  SideTables tables(listing, dump);
  for (const DumpReader read : kDumpReaders) {
    read(listing, dump);
    for (DumpSample& sample : dump.samples) skip_unmeasurable(sample, dump);
    drop_empty_samples(dump);
  }
  tables.apply(listing, dump);
  drop_empty_samples(dump);
}

/// "results.json" for "results.json#trt", unless there is a file of that whole name.
std::string without_runner(const Files& files, const std::string& path) {
  if (files.kind(path) != PathKind::missing) return path;
  const std::string file = path.substr(0, path.rfind('#'));
  return files.kind(file) == PathKind::file ? file : path;
}

}  // namespace

bool is_dump(const Files& files, const std::string& path) {
  const std::string location = without_runner(files, path);
  const PathKind kind = files.kind(location);
  if (kind != PathKind::file) return kind == PathKind::folder;
  // For these, the model's loader has the more helpful error.
  constexpr auto kModels =
      std::to_array<std::string_view>({".onnx", ".pt", ".pth", ".ckpt", ".keras", ".qscope"});
  if (std::ranges::count(kModels, extension(location)) > 0) return false;
  const DumpFile file{location, [&] { return files.open(location); }};
  return is_archive(*file.open()) || looks_like_tensors(file) || is_polygraphy_file(file);
}

Dump open_dump(const Files& files, const std::string& path,
               std::span<const std::string> side_files) {
  Dump dump{.path = path};
  const std::string location = without_runner(files, path);
  DumpListing listing = list_dump_files(files, location, dump.skipped);
  if (location != path) listing.runner = path.substr(location.size() + 1);
  for (const std::string& side_file : side_files) {
    std::ranges::move(gather_side_files(files, side_file), std::back_inserter(listing.side_files));
  }

  const Dump unread = dump;
  read_heap(listing, dump);
  if (dump.samples.size() < count_run_folders(listing)) {
    dump = unread;
    read_run_folders(listing, dump, read_heap);
  }
  if (dump.samples.empty()) throw no_tensors(dump);
  if (!listing.runner.empty()) {
    throw InputError(path, "only Polygraphy's results have runners to choose from",
                     "Leave out '#" + listing.runner + "'");
  }
  std::ranges::for_each(dump.samples, make_keys_unique);

  for (const std::string& side_file : side_files) {
    const bool used = std::ranges::any_of(listing.side_files, [&](const DumpFile& file) {
      return file.taken &&
             (file.path == side_file || file.path.starts_with(join_path(side_file, "")));
    });
    if (!used) {
      throw InputError(side_file,
                       "it holds no map or scales that go with this dump (" + dump.format + ")",
                       "Give a file that the toolchain wrote for the same model, or leave it out");
    }
  }
  return dump;
}

}  // namespace quantscope::dumps
