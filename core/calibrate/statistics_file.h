#pragma once

#include <memory>
#include <string>

#include "core/base/files.h"
#include "core/calibrate/statistics.h"

namespace quantscope::calibrate {

/// Of a model's nodes and constants: what ties statistics to it.
uint32_t checksum_of(const Model& model);

/// The bytes of a .qstats file.
std::string write_statistics(const Calibration& calibration);
/// Throws InputError. `name` is what errors call the file.
Calibration read_statistics(std::shared_ptr<const File> file, const std::string& name);

}  // namespace quantscope::calibrate
