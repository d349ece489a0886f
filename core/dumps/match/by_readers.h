#pragma once

#include <optional>
#include <vector>

#include "core/dumps/match/pairing.h"

// Pairs a file whose own values cannot tell what it is, as they are wrong or nothing is expected
// of them: if it is put in a step's place, the layers that follow give what other files hold.

namespace quantscope::dumps {

/// That a file holds a step.
struct Hypothesis {
  size_t step = 0;
  Match match;
};

/// How well the next layers' files follow from it, as it stands. More is better.
double support_for(Pairing& pairing, const Hypothesis& hypothesis);

/// The one from which most files follow, with the scale that they ask for. Nothing if none does.
std::optional<Hypothesis> confirmed_by_readers(Pairing& pairing,
                                               const std::vector<Hypothesis>& hypotheses);

}  // namespace quantscope::dumps
