#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// The names that JSON and bundles use, so they never change. Empty for a value past the last.
std::string_view name_of(Status status);
std::string_view name_of(MatchMethod method);
std::string_view name_of(Task task);
std::string_view name_of(Side side);

/// What `agreement` measures for a task: "top-1 agreement", "box agreement", "mask IoU".
std::string_view agreement_name(Task task);

/// The lines of its summary, the headline first.
std::vector<std::string> lines_of(const Verdict& verdict);

/// "'relu_3' (Conv)"
std::string label_of(const LayerResult& layer);
/// Its own name, or its layer's if the exporter only numbered it.
std::string name_of(const WeightResult& weight);
/// "12.3 dB"
std::string decibels(double sqnr_db);
/// "worst output goes from 3.1 dB to 27.9 dB"
std::string describe(const Proof& proof);
/// "64.0%" for 0.64. Only none reads as 0.0%, and only all as 100.0%.
std::string percent(double share);

}  // namespace quantscope::inline analysis
