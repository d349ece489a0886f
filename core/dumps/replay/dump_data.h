#pragma once

#include <functional>

#include "core/dumps/match/dump_alignment.h"

namespace quantscope::dumps {

/// What both sides ran on, with inputs as plain numbers.
struct DumpData {
  size_t samples = 0;
  /// Throws InputError.
  std::function<Sample(size_t index)> load;
  /// If the device's inputs are prepared otherwise, as by AIPP.
  std::function<TensorMap(size_t index)> load_for_device;
  bool is_from_dump = false;
};

/// The inputs that the dump's own samples hold. The arguments must outlive the result.
DumpData data_in_dump(const SteppedModel& model, std::span<const InputSpec> inputs,
                      const Dump& dump, const DumpAlignment& alignment);

}  // namespace quantscope::dumps
