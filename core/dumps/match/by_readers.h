#pragma once

#include <optional>
#include <vector>

#include "core/dumps/match/pairing.h"

// Pairs a file that its own values cannot identify, because they are wrong or it is an input. If it
// is put in the right step's place, the following layers give what other files hold.

namespace quantscope::dumps {

/// The assumption that a file holds a step's result.
struct Hypothesis {
  size_t step = 0;
  Match match;
};

/// How well the next layers reproduce their files under the hypothesis. More is better.
double support_for(Pairing& pairing, const Hypothesis& hypothesis);

/// The hypothesis under which the next layers best reproduce their files, with its scale refined to
/// suit them. Nothing if they do so under none.
std::optional<Hypothesis> confirmed_by_readers(Pairing& pairing,
                                               const std::vector<Hypothesis>& hypotheses);

}  // namespace quantscope::dumps
