#pragma once

#include <optional>
#include <string>

#include "core/analysis/analysis.h"
#include "core/report/outline.h"

// How each kind of figure reads in a table. One that does not exist gives an empty cell.

namespace quantscope::report::outline {

/// A pair with less confidence deserves a look.
inline constexpr double kSureConfidence = 0.75;

Cell sqnr_cell(std::optional<double> sqnr_db);
/// With a bar. New non-finite values take the figure's place, as it does not cover them.
Cell error_cell(const ErrorFigures& error);
Cell cosine_cell(std::optional<double> cosine);
/// Three significant digits.
Cell number_cell(std::optional<double> value);
Cell integer_cell(std::optional<int64_t> value);
Cell share_cell(std::optional<double> share);
Cell agreement_cell(const OutputResult& output);
Cell interval_cell(const std::optional<Range>& interval);
Cell slice_cell(const std::optional<Slice>& slice);
Cell storage_cell(const std::optional<Storage>& storage);
/// "201/256"
Cell codes_cell(const Distribution& distribution);
/// "37.2 codes"
Cell replay_cell(const std::optional<Replay>& replay);
/// "12 of 4096"
Cell differing_cell(const LayerResult& layer);
/// "[0, 3, 1, 2]: 7, not 5", after the sample's number if there are several.
Cell differing_code_cell(const DifferingCode& code, size_t samples);
/// "90%"
Cell confidence_cell(double confidence);

/// "23.8 MB"
std::string size_text(uint64_t bytes);

}  // namespace quantscope::report::outline
