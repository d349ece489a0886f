#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/dumps/formats/reader.h"

// Each of AMD's tools names its files in its own way. What the names say is gathered into
// DpuEntry values, and dpu_reader.cpp reads them alike.

namespace quantscope::dumps {

/// One tensor, in up to four files.
struct DpuEntry {
  struct Files {
    DumpFile* bin = nullptr;
    DumpFile* text = nullptr;

    bool any() const { return bin != nullptr || text != nullptr; }
  };

  std::string sample;
  /// What the name says: its key, name, role, index, shape and layout.
  DumpTensor tensor;
  Files codes;
  Files floats;
  size_t header_lines = 0;  ///< of the floats' text
};

/// The .bin and .txt files directly in one folder.
struct DpuFolder {
  std::string path;  ///< within the dump
  /// The last is its own name, and the first is that of the dump.
  std::vector<std::string> names;
  /// By their names without the extension.
  ByName<DpuEntry::Files> files;

  /// Empty above the dump.
  std::string_view name_above(size_t levels) const {
    return levels < names.size() ? std::string_view(names[names.size() - 1 - levels]) : "";
  }
};

/// What one tool wrote into a folder.
struct DpuListing {
  std::string_view format;
  std::vector<DpuEntry> entries;
  bool in_run_order = false;
  /// They hold no tensor, and are skipped for this reason.
  std::vector<SkippedFile> skipped;
};

/// Each returns nothing unless the folder is that tool's.
std::optional<DpuListing> list_dnndk_board(const DpuFolder& folder);
std::optional<DpuListing> list_vart_board(const DpuFolder& folder);
std::optional<DpuListing> list_tensorflow_golden(const DpuFolder& folder);
std::optional<DpuListing> list_pytorch_golden(const DpuFolder& folder);
std::optional<DpuListing> list_caffe_golden(const DpuFolder& folder);

/// The name without what quantizers and compilers append: "conv1_Relu" for "conv1_Relu_aquant".
std::string without_quantizer(std::string_view name);

}  // namespace quantscope::dumps
