#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// Why a file is unmatched that may well be of the faulty layer.
inline constexpr std::string_view kPuzzlingFile =
    "it has the size of a layer without a file, but neither its name nor its values tell that it "
    "is that layer's";

/// Within the reason why a layer without a file is unmatched, before the row that covers it.
inline constexpr std::string_view kMeasuredAsPartOf = "; it is measured as part of ";

/// Within the basis of a pair whose codes came without a scale.
inline constexpr std::string_view kFittedScale = "; the scale was fitted";

/// The warning on two dumps whose layers are not listed in the order in which they ran.
inline constexpr std::string_view kUnknownOrder =
    "Neither dump tells the order of its layers, so they are listed by name, and the first that "
    "differs may not be the first to run. --model tells the order.";

/// Other decoders and resizers, and quantizing, leave an input closer than this.
inline constexpr double kSameInputDb = 25;

/// The first layer that is wrong by itself, or null: by its codes between two integer dumps, where
/// any difference counts; else by its replay if it has one, and otherwise by its error.
const LayerResult* first_divergent_layer(const Analysis& analysis);

/// The layers of a dump, other than inputs, whose error neither rounding nor the layers before
/// them explain. None unless the candidate is a dump.
std::vector<const LayerResult*> find_faulty_layers(const Analysis& analysis);
/// Those that a device computes wrongly, or those of a model that diverge by themselves.
size_t count_faulty_layers(const Analysis& analysis);

/// Whether the two sides' values of an input differ by more than rounding.
bool is_other_input(const LayerResult& input);
/// Whether other inputs than the reference's, of which the dump has no file, would explain why the
/// layer fails its replay.
bool may_have_other_input(const LayerResult& layer);

/// In any element.
bool differs(const LayerResult& layer);
/// Whether any paired tensor of two dumps differs at all.
bool dumps_differ(const Analysis& analysis);

/// The verdict's lines on a dump: where the device goes wrong, or what was checked. They leave the
/// gaps to the caller.
std::vector<std::string> describe_device(const Analysis& analysis, Status status);

}  // namespace quantscope::inline analysis
