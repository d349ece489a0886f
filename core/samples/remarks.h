#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/analysis/gaps.h"

namespace quantscope::inline samples {

/// What opening the samples has to tell the user; see Samples::notes.
struct Remarks {
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::vector<Gap> gaps;
  std::string normalization;  ///< see Provenance
};

/// Puts what is not there yet before the rest.
void prepend(std::vector<std::string>& sentences, const std::vector<std::string>& more);

/// "a, b, c and 4 more"
std::string first_few(std::span<const std::string> names);
/// As people write it: "0.229", "16000".
std::string number_text(double value);

}  // namespace quantscope::inline samples
