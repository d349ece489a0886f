#pragma once

#include <memory>
#include <vector>

#include "core/dumps/dump.h"
#include "core/samples/samples.h"

// How --data relates to what a device ran on.

namespace quantscope::jobs {

/// The ways to read the data, the likeliest first. There are several only for the raw files of
/// qnn-net-run and snpe-net-run, which are in the device's layout. Throws InputError.
std::vector<std::unique_ptr<Samples>> open_samples_for(const dumps::Dump& dump,
                                                       const SampleContext& context,
                                                       const std::vector<InputSpec>& inputs,
                                                       const DataOptions& options);

/// For each of the dump's samples that has data, the index of that. They go by name or by number
/// where the dump's folders have one, so that a lost sample does not shift the later ones.
std::vector<size_t> match_samples(const dumps::Dump& dump, const Samples& data);

}  // namespace quantscope::jobs
