#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/dumps/dump.h"

// Toolchains leave a float or golden run beside the device's. That one matches the model by
// construction, so reading it in the device's place would hide every fault.

namespace quantscope::dumps {

/// "layer_outputs_fp32", "golden". By whole words, so "goldfish" is not one.
bool names_reference_run(std::string_view path);
/// "layer_outputs_quantsim", "board"
bool names_device_run(std::string_view path);

/// The folder that a tensor is in, or for "file#member", the file.
std::string_view container_of(std::string_view path);

/// Notes which of several runs was read.
void note_choice(Dump& dump, const std::string& chosen, const std::vector<std::string>& others);
/// For a run that was not read, though it may be a device's.
void skip_run(Dump& dump, const std::string& path);

/// Throws InputError if all that could be read is a reference run, and something beside it is lost.
void require_device_run(const Dump& dump);

}  // namespace quantscope::dumps
