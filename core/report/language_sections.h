#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/report/outline.h"

namespace quantscope::report::outline {

/// The figures of the deciding output's task, with their intervals.
Section language_figures(const Analysis& analysis);
/// A table for each kind of example.
std::vector<Section> examples(const Analysis& analysis, size_t limit);
Section impact_by_role(const Analysis& analysis, size_t limit);
Section impact_by_block(const Analysis& analysis, size_t limit);

/// "down:2", as a remedy names the layer. Empty if it has no role.
std::string role_text(const LayerResult& layer);

/// For the dB of a search's score or of an impact: "SQNR", or the figure that they stand for.
std::string score_heading(const Analysis& analysis);
Cell score_cell(const Analysis& analysis, const ErrorFigures& score);

}  // namespace quantscope::report::outline
