#pragma once

#include <string>
#include <vector>

#include "core/dumps/formats/reader.h"

// The two tables that RKNN's accuracy_analysis writes. Their readers throw InputError.

namespace quantscope::dumps {

struct RknnLayer {
  std::string name;
  std::string stem;  ///< of its files
};

/// map_name_to_file.txt, in run order.
std::vector<RknnLayer> read_rknn_map(const DumpFile& file);

/// The names of the model's inputs in error_analysis.txt.
std::vector<std::string> read_rknn_inputs(const DumpFile& file);

}  // namespace quantscope::dumps
