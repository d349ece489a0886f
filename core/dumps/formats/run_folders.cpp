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
std::vector<std::string> top_folders(const DumpListing& heap) {
  std::vector<std::string> folders;
  for (const DumpFile& file : heap.files) {
    std::string folder = top_folder(file);
    if (folder.empty() || (!folders.empty() && folders.back() == folder)) continue;
    folders.push_back(std::move(folder));
  }
  return folders;
}

/// The heap as it would be had the user named that folder.
DumpListing heap_of(const DumpListing& whole, const std::string& folder) {
  DumpListing heap{.name = folder};
  for (const DumpFile& file : whole.side_files) heap.side_files.push_back({file.path, file.open});
  for (const DumpFile& file : whole.files) {
    const std::string top = top_folder(file);
    if (top.empty()) heap.nearby.push_back({"../" + file.path, file.open});
    if (top == folder) heap.files.push_back({file.path.substr(top.size() + 1), file.open});
  }
  return heap;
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

size_t count_run_folders(const DumpListing& heap) {
  const std::vector<std::string> folders = top_folders(heap);
  const auto is_run = [](const std::string& name) {
    return number_after("sample_", name).has_value();
  };
  return std::ranges::all_of(folders, is_run) ? folders.size() : 0;
}

void read_run_folders(DumpListing& heap, Dump& dump, DumpReader read) {
  NameSet used;
  for (const std::string& folder : top_folders(heap)) {
    DumpListing part = heap_of(heap, folder);
    Dump run{.path = dump.path};
    read(part, run);
    add_run(std::move(run), folder, dump);
    for (size_t i = 0; i < part.side_files.size(); ++i) {
      heap.side_files[i].taken |= part.side_files[i].taken;
    }
    for (const DumpFile& file : part.nearby) {
      if (file.taken) used.insert(file.path);
    }
  }
  for (const DumpFile& file : heap.files) {
    if (top_folder(file).empty() && !used.contains("../" + file.path)) {
      dump.skipped.push_back(outside_samples({.path = file.path}));
    }
  }
}

}  // namespace quantscope::dumps
