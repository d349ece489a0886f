// The files in which vendors' tools keep a model's encodings, beside the float model.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/encodings/encodings.h"
#include "core/targets/target.h"

namespace quantscope::side_files {

/// What such a file says of one tensor, or of the layer that writes it.
struct SideEntry {
  std::string name;
  std::optional<Encoding> encoding;  ///< nothing for a float, and for what an Encoding cannot hold
  bool is_parameter = false;         ///< as far as the file tells
  bool has_axis = false;
  std::vector<float> bias;  ///< the layer's, if the file holds its values
};

using SideEntries = std::vector<SideEntry>;

struct SideText {
  std::string text;
  std::vector<std::string> warnings;  ///< of what the format could not hold
};

enum class SideFormat : uint8_t { tidl, aimet, tensorrt, quant_info };

// These throw InputError.

/// By the name that a file to be written has.
SideFormat side_format_for(const std::string& path);
/// Whether it looks like one of the formats, valid or not.
bool holds_encodings(const File& file, const std::string& path);
/// Of any format, which its content tells.
SideEntries read_side_file(const File& file, const std::string& path);
SideText write_side_file(const EncodedModel& model, SideFormat format);

/// Gives the model the file's encodings, and to the weights between them that have none the
/// target's usual ones. Returns the names that it does not have.
std::vector<std::string> apply_entries(const SideEntries& entries, const targets::Target& target,
                                       EncodedModel& model);

}  // namespace quantscope::side_files
