#include "wasm/viewer/plots/sqnr_axis.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/analysis/judging/verdict.h"

namespace quantscope::viewer {

float sqnr_of(const std::optional<ErrorFigures>& error) {
  if (error && error->new_non_finite > 0) return -std::numeric_limits<float>::infinity();
  return error && error->sqnr_db ? static_cast<float>(*error->sqnr_db)
                                 : std::numeric_limits<float>::quiet_NaN();
}

SqnrAxis::SqnrAxis(std::span<std::vector<float>* const> series) {
  // A channel that is silent in the reference is at −200 dB, and as uninteresting as it is low.
  constexpr double kLowestDb = -30;
  Range measured = {0, kFineSqnrDb};
  bool any_exact = false;
  bool any_non_finite = false;
  bool any_lower = false;
  for (const std::vector<float>* figures : series) {
    for (const double db : *figures) {
      any_exact |= db >= kMaxSqnrDb;
      any_non_finite |= db < -kMaxSqnrDb;
      any_lower |= db >= -kMaxSqnrDb && db < kLowestDb;
      if (db >= kLowestDb && db < kMaxSqnrDb)
        measured = {std::min(measured.min, db), std::max(measured.max, db)};
    }
  }

  const int step = round_step((measured.max - measured.min) / 5);
  const int lowest = step * static_cast<int>(std::floor(measured.min / step));
  const int highest = step * static_cast<int>(std::ceil(measured.max / step));
  const int lower_level = lowest - step;
  const int non_finite_level = any_lower ? lower_level - step : lower_level;
  if (any_non_finite) ticks_.add(non_finite_level, "NaN/Inf");
  if (any_lower) ticks_.add(lower_level, "lower");
  for (int db = lowest; db <= highest; db += step) ticks_.add(db, std::to_string(db));
  if (any_exact) ticks_.add(highest + step, "exact");
  limits_ = {ticks_.values.front() - step * 0.3, ticks_.values.back() + step * 0.3};

  for (std::vector<float>* figures : series) {
    for (float& db : *figures) {
      if (db < kLowestDb)
        db = static_cast<float>(db < -kMaxSqnrDb ? non_finite_level : lower_level);
      if (db >= kMaxSqnrDb) db = static_cast<float>(highest + step);
    }
  }
}

void SqnrAxis::set_up() const {
  set_up_axis(ImAxis_Y1, "SQNR (dB)", limits_);
  ticks_.set_up(ImAxis_Y1);
}

}  // namespace quantscope::viewer
