#pragma once

#include <string>
#include <vector>

#include "core/dumps/formats/ascend/ascend_layout.h"
#include "core/dumps/formats/reader.h"

namespace quantscope::dumps {

/// An input or output in an operator's dump.
struct AscendPayload {
  bool is_input = false;
  size_t index = 0;
  /// As it is stored, and with no name yet.
  DumpTensor tensor;
  AscendStorage storage;
  /// The source model's node and its output, if the header names them.
  std::string origin;
  size_t origin_index = 0;
};

/// Reads the header of a binary operator dump, in protobuf or JSON. A tensor that cannot be read
/// goes to `skipped`. Throws InputError if the header cannot.
std::vector<AscendPayload> list_payloads(const DumpFile& file, std::vector<SkippedFile>& skipped);

}  // namespace quantscope::dumps
