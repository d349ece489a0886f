// Coordinate descent on log2(scale) and the zero point, with moves of several sizes.
//
// The encoding must have one scale. The result is a local minimum.

#include "core/dumps/match/refine_encoding.h"

#include <array>
#include <cmath>

#include "core/dumps/match/thresholds.h"

namespace quantscope::dumps {

Encoding refine_encoding(const Encoding& start,
                         const std::function<double(const Encoding&)>& misfit) {
  struct Move {
    float octaves;
    float codes;
  };
  // The smallest moves come first: a reader whose own scale is fitted may also fit far away.
  constexpr auto kMoves = std::to_array<Move>({{0, 1},
                                               {0x1p-8F, 0},
                                               {0, 2},
                                               {0x1p-6F, 0},
                                               {0x1p-4F, 0},
                                               {0.25F, 0},
                                               {1, 0},
                                               {0, 8},
                                               {0, 32}});

  Encoding best = start;
  double least = misfit(start);
  const auto improves = [&](Move move, float sign) {
    if (least < kMisfitToStopRefining) return false;
    Encoding next = best;
    next.scales[0] *= std::exp2(sign * move.octaves);
    next.zero_points[0] += sign * move.codes;
    if (std::abs(std::log2(next.scales[0] / start.scales[0])) > kMostOctaves ||
        next.zero_points[0] < lowest_of(next.type) || next.zero_points[0] > highest_of(next.type)) {
      return false;
    }
    const double found = misfit(next);
    if (found >= kMisfitToAcceptMove * least) return false;
    least = found;
    best = next;
    return true;
  };
  for (int round = 0; round < kMostRefineRounds; ++round) {
    const double before = least;
    for (const Move move : kMoves) {
      const float sign = improves(move, 1) ? 1 : -1;
      for (int repeats = 0; repeats < kMostRefineRepeats && improves(move, sign);) ++repeats;
    }
    if (least > kMisfitToRepeatRound * before) break;
  }
  // Undo a change of the zero point or of the scale if the readers hardly depend on it.
  for (const auto member : {&Encoding::zero_points, &Encoding::scales}) {
    Encoding plainer = best;
    plainer.*member = start.*member;
    if (plainer != best && misfit(plainer) < kMisfitToUndoMove * least) best = plainer;
  }
  return best;
}

}  // namespace quantscope::dumps
