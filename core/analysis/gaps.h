#pragma once

#include <string>

namespace quantscope::inline analysis {

/// Evidence that the verdict lacks. A result with a gap is never `fine`.
struct Gap {
  std::string kind;       ///< one of the constants below
  std::string reason;     ///< a sentence on what is missing
  std::string next_step;  ///< a sentence on what would settle it
};

// The kinds of Gap. JSON and bundles hold them, so they never change.

/// Some input got random values.
inline constexpr const char* kRandomInputs = "random-inputs";
/// Nothing says how the model's images are normalized.
inline constexpr const char* kUnknownNormalization = "unknown-normalization";
/// The data contradicts what the models say of their input.
inline constexpr const char* kWrongInputs = "wrong-inputs";
/// The agreement's interval reaches across a threshold.
inline constexpr const char* kFewSamples = "few-samples";
/// The model was fitted to the samples that it was measured on.
inline constexpr const char* kFittedSamples = "fitted-samples";
/// The chip is known to be less exact than its simulation.
inline constexpr const char* kInexactTarget = "inexact-target";
/// An output is of a type that cannot be compared, such as a sequence of maps.
inline constexpr const char* kUnreadOutput = "unread-output";
/// Some of a dump's files, runs or samples were not read, or it lacks layers or an output.
inline constexpr const char* kPartialDump = "partial-dump";

}  // namespace quantscope::inline analysis
