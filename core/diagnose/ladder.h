#pragma once

#include <vector>

#include "core/search/context.h"

namespace quantscope::diagnose {

/// From the float model to the device, which is the runtime's provider or its fused kernels.
std::vector<LadderStage> measure_ladder(const search::SearchContext& search,
                                        const search::Evaluator& evaluator, bool has_provider,
                                        bool is_only_part);

/// For a dump, which has no encodings to turn on and off.
std::vector<LadderStage> ladder_of_dump(const Analysis& analysis);

/// Nothing if that stage was not measured.
std::optional<double> sqnr_at(const std::vector<LadderStage>& ladder, std::string_view stage);

}  // namespace quantscope::diagnose
