#pragma once

#include "core/quantize/calibration_set.h"
#include "core/samples/remarks.h"

namespace quantscope {

/// For a job that fits ranges or weights to the samples. Unless `is_allowed`, it throws InputError
/// if an input gets random values, or if none is read from a file.
void check_random_inputs(const CalibrationSet& samples, const DataOptions& options, bool is_allowed,
                         Remarks& remarks);

inline constexpr const char* kRandomInputsUnused =
    "--random-inputs has no effect: nothing is calibrated on random values.";

}  // namespace quantscope
