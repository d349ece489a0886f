#pragma once

#include "core/samples/remarks.h"
#include "core/samples/sample_set.h"

namespace quantscope::jobs {

/// For a job that fits ranges or weights to the samples. Unless `is_allowed`, it throws InputError
/// if an input gets random values, or if none is read from a file.
void check_random_inputs(const SampleSet& samples, const DataOptions& options, bool is_allowed,
                         Remarks& remarks);

inline constexpr const char* kRandomInputsUnused =
    "--random-inputs has no effect: nothing is calibrated on random values.";

}  // namespace quantscope::jobs
