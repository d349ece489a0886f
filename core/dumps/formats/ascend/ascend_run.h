#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/dumps/formats/ascend/ascend_names.h"
#include "core/dumps/formats/reader.h"

namespace quantscope::dumps {

struct AscendFile {
  DumpFile* file = nullptr;
  AscendName name;
};

/// One model on one device, or msprobe's run of the ONNX model.
struct AscendRun {
  struct Iteration {
    std::string name;
    std::vector<AscendFile> files;  ///< by time
  };

  std::string folder;
  bool on_device = false;
  std::vector<Iteration> iterations;
  /// msprobe's input_<i> and output_<i> files, by their numbers.
  std::map<size_t, DumpFile*> inputs;
  std::map<size_t, DumpFile*> outputs;
};

/// The latest run on a device, or else the latest other one, with a note on the choice. Takes the
/// files of all runs.
std::optional<AscendRun> choose_ascend_run(DumpListing& listing, Dump& dump);

}  // namespace quantscope::dumps
