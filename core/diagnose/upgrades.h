// Which layers to give more precision first: those that take most noise away for what they cost.

#pragma once

#include <vector>

#include "core/diagnose/laboratory.h"

namespace quantscope {

struct UpgradeLimits {
  double most_wide_share = 1;  ///< of all multiply-adds
  bool ends_first = false;     ///< what spoils one slice of an output hardly shows in its noise
};

/// Ever larger sets of amendments of one kind, `wide` or `to_float`, on top of `present`. Each is
/// expected to leave a dB less noise than the one before. The samples fit the specimen.
std::vector<Amendments> plan_upgrades(Treatment treatment, const Amendments& present,
                                      const UpgradeLimits& limits, Laboratory& laboratory,
                                      const CalibrationSet& samples, const Host& host);

}  // namespace quantscope
