#pragma once

#include <vector>

#include "core/diagnose/laboratory.h"

namespace quantscope {

/// From the float model to the device, which is the runtime's provider or its fused kernels.
std::vector<Rung> climb_ladder(const Laboratory& laboratory, const Examiner& examiner,
                               bool has_provider);

/// For a dump, which has no encodings to turn on and off.
std::vector<Rung> ladder_of_dump(const Analysis& analysis);

/// Nothing if that stage was not measured.
std::optional<double> sqnr_at(const std::vector<Rung>& ladder, std::string_view stage);

}  // namespace quantscope
