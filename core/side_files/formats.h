#pragma once

#include <exception>
#include <optional>
#include <string>

#include "core/side_files/side_file.h"

namespace quantscope::side_files {

/// What quantizers put after a weight's name to name its codes.
inline constexpr std::string_view kCodesSuffix = "_quantized";

// The readers throw InputError.

/// Of versions 0.4.0 to 2.1.0.
SideEntries read_aimet(const std::string& text, const std::string& path);
SideEntries read_tensorrt(const std::string& text, const std::string& path);
SideEntries read_tidl(const std::string& text, const std::string& path);

/// Of version 1.0.0.
SideText write_aimet(const EncodedModel& model);
SideText write_tensorrt(const EncodedModel& model);
SideText write_tidl(const EncodedModel& model);
SideText write_quant_info(const EncodedModel& model);

/// The model's encodings in graph order, under the names that the float model has.
SideEntries entries_of(const EncodedModel& model);
/// Nothing unless both are finite as floats, and the scale is above 0.
std::optional<Encoding> usable_encoding(ElementType type, double scale, double zero_point);
/// What the JSON library found wrong, and where.
std::string json_problem(const std::exception& error);

}  // namespace quantscope::side_files
