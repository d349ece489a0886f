// The rules that turn measurements into a status. docs/reports.md gives them as a table.

#pragma once

#include <optional>

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// An output under this has hardly more signal than noise.
inline constexpr double kBrokenSqnrDb = 3;
/// A layer that is under this by itself diverges.
inline constexpr double kDivergentSqnrDb = 15;
/// An output without a task is fine from here on.
inline constexpr double kFineSqnrDb = 25;
/// One with a task needs more, if its samples are too few for its agreement to decide: at 25 dB,
/// classifiers may still change one answer in ten.
inline constexpr double kConvincingSqnrDb = 30;
/// Above it, all that differs is the rounding of float32, whatever the inputs are.
inline constexpr double kLosslessDb = 80;

inline constexpr double kBrokenAgreement = 0.5;
/// An agreement is fine if it reaches this, and its interval stays above `kLeastFineAgreement`.
inline constexpr double kFineAgreement = 0.98;
inline constexpr double kLeastFineAgreement = 0.93;

/// What decides an output's status.
enum class Reason : uint8_t {
  identical,
  missing,
  unmeasured,
  non_finite,
  collapse,
  slice,
  sqnr,
  agreement,
  language
};

struct OutputStatus {
  const OutputResult* output = nullptr;
  Status status = Status::degraded;
  Reason reason = Reason::unmeasured;
};

OutputStatus status_of(const OutputResult& output);
/// The main output with the worst status; among equals, that with the worst figure. It has no
/// `output` if there is none.
OutputStatus deciding_output(const Analysis& analysis);

/// What the figures say, as if the inputs were beyond doubt.
Status measured_status(const Analysis& analysis);
/// The evidence that the figures themselves lack, if any.
std::optional<Gap> sampling_gap(const Analysis& analysis);
/// With the analysis's gaps taken into account.
Status status_of(const Analysis& analysis);

bool has_gap(const Analysis& analysis, std::string_view kind);

/// Whether the candidate has ranges that were chosen for certain data. A dump is assumed to.
bool is_calibrated(const ModelSummary& candidate);

}  // namespace quantscope::inline analysis
