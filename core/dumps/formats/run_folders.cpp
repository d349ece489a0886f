#include "core/dumps/formats/run_folders.h"

#include <algorithm>

#include "core/dumps/formats/sample_folders.h"
#include "core/dumps/paths.h"

namespace quantscope::dumps {
namespace {

/// Empty for a file at the top.
std::string top_folder(const DumpFile& file) {
  const size_t slash = file.path.find('/');
  return slash == std::string::npos ? "" : file.path.substr(0, slash);
}

/// In natural order, as the files are.
std::vector<std::string> top_folders(const DumpListing& listing) {
  std::vector<std::string> folders;
  for (const DumpFile& file : listing.files) {
    std::string folder = top_folder(file);
    if (folder.empty() || (!folders.empty() && folders.back() == folder)) continue;
    folders.push_back(std::move(folder));
  }
  return folders;
}

/// The listing as it would be if the user had named that folder.
DumpListing listing_of(const DumpListing& whole, const std::string& folder) {
  DumpListing listing{.name = folder};
  for (const DumpFile& file : whole.side_files)
    listing.side_files.push_back({file.path, file.open});
  for (const DumpFile& file : whole.files) {
    const std::string top = top_folder(file);
    if (top.empty()) listing.nearby.push_back({"../" + file.path, file.open});
    if (top == folder) listing.files.push_back({file.path.substr(top.size() + 1), file.open});
  }
  return listing;
}

void add_run(Dump run, const std::string& folder, Dump& dump) {
  if (dump.samples.empty()) {
    dump.format = run.format;
    dump.in_run_order = run.in_run_order;
    dump.encodings = std::move(run.encodings);
    dump.input_layouts = std::move(run.input_layouts);
  }
  if (run.samples.empty()) dump.skipped.push_back({folder, "it holds no tensors"});
  for (DumpSample& sample : run.samples) {
    sample.name = run.samples.size() == 1 ? folder : join_path(folder, sample.name);
    for (DumpTensor& tensor : sample.tensors) tensor.path = join_path(folder, tensor.path);
    dump.samples.push_back(std::move(sample));
  }
  for (const auto& [path, reason, kind] : run.skipped) {
    dump.skipped.push_back({join_path(folder, path), reason, kind});
  }
  for (std::string& note : run.notes) {
    if (std::ranges::count(dump.notes, note) == 0) dump.notes.push_back(std::move(note));
  }
}

}  // namespace

size_t count_run_folders(const DumpListing& listing) {
  const std::vector<std::string> folders = top_folders(listing);
  const auto is_run = [](const std::string& name) {
    return number_after("sample_", name).has_value();
  };
  return std::ranges::all_of(folders, is_run) ? folders.size() : 0;
}

void read_run_folders(DumpListing& listing, Dump& dump, DumpReader read) {
  NameSet used;
  for (const std::string& folder : top_folders(listing)) {
    DumpListing part = listing_of(listing, folder);
    Dump run{.path = dump.path};
    read(part, run);
    add_run(std::move(run), folder, dump);
    for (size_t i = 0; i < part.side_files.size(); ++i) {
      listing.side_files[i].taken |= part.side_files[i].taken;
    }
    for (const DumpFile& file : part.nearby) {
      if (file.taken) used.insert(file.path);
    }
  }
  for (const DumpFile& file : listing.files) {
    if (top_folder(file).empty() && !used.contains("../" + file.path)) {
      dump.skipped.push_back(outside_samples({.path = file.path}));
    }
  }
}

}  // namespace quantscope::dumps
