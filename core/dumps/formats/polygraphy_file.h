#pragma once

#include <string>
#include <vector>

#include "core/dumps/formats/reader.h"

namespace quantscope::dumps {

struct PolygraphyArray {
  std::string name;
  /// A .npy file. Opening it throws InputError if the array is stored in no such way.
  DumpFile npy;
};

struct PolygraphyRunner {
  std::string name;  ///< "trt-runner-N0-05/17/24-09:30:00"; empty in a file of inputs
  std::vector<std::vector<PolygraphyArray>> iterations;
};

struct PolygraphyFile {
  std::vector<PolygraphyRunner> runners;  ///< at least one
  bool cut_short = false;
};

/// From `--save-outputs`, going by its start.
bool holds_polygraphy_outputs(const DumpFile& file);
/// Likewise, from `--save-inputs`.
bool holds_polygraphy_inputs(const DumpFile& file);
inline bool is_polygraphy_file(const DumpFile& file) {
  return holds_polygraphy_outputs(file) || holds_polygraphy_inputs(file);
}

/// Finds the arrays, and decodes none. Throws InputError.
PolygraphyFile list_polygraphy_file(const DumpFile& file);

}  // namespace quantscope::dumps
