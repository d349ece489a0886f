#pragma once

#include <span>
#include <string>

#include "core/analysis/analysis.h"
#include "core/dumps/dump.h"

// What keeps a comparison from clearing a device. Each adds nothing if its list is empty.

namespace quantscope::dumps {

/// Lists the skipped files as unmatched, with a gap for those that are lost and for other runs.
void report_skipped(const Dump& dump, Side side, Analysis& analysis);
/// Files that are missing from some samples, or unfit there.
void report_incomplete(std::span<const Unmatched> files, Analysis& analysis);
/// Files that could not be paired, and may hold a fault.
void report_unchecked(std::span<const Unmatched> files, Analysis& analysis);
/// Adds them to the outputs, without figures.
void report_missing_outputs(std::span<const std::string> names, Analysis& analysis);
/// `reason` says why the dump's other samples were not compared.
void report_unread_samples(const Dump& dump, size_t read, std::string_view reason,
                           Analysis& analysis);
/// A scale that was fitted to the reference absorbs a wrong gain of the last layer. That matters
/// unless only the order of the values counts. Call it when the outputs and layers are reported.
void report_fitted_outputs(Analysis& analysis);
/// For an input whose values differ between the sides by more than rounding.
void report_other_input(const LayerResult& input, Analysis& analysis);

}  // namespace quantscope::dumps
