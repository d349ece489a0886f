#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"

namespace quantscope {

/// Why a file is unmatched that may well be of the faulty layer.
inline constexpr std::string_view kPuzzlingFile =
    "it has the size of a layer without a file, but neither its name nor its values tell that it "
    "is that layer's";

/// The first layer that is wrong by itself, or null: by its replay if it has one, by its codes
/// between two integer dumps, and otherwise by its error.
const LayerResult* first_divergent_layer(const Analysis& analysis);

size_t count_faulty_layers(const Analysis& analysis);

/// Whether any paired tensor of two dumps differs at all.
bool dumps_differ(const Analysis& analysis);

/// The end of the verdict on a dump: where the device goes wrong, or that it does not.
std::vector<std::string> describe_device(const Analysis& analysis, Status status);

}  // namespace quantscope
