#include "core/dumps/match/refine_encoding.h"

#include <array>
#include <cmath>

namespace quantscope::dumps {

Encoding refine_encoding(const Encoding& start,
                         const std::function<double(const Encoding&)>& misfit) {
  struct Move {
    float octaves;
    float codes;
  };
  // The smallest first: a reader whose own scale is free may fit far away as well.
  constexpr auto kMoves = std::to_array<Move>({{0, 1},
                                               {0x1p-8F, 0},
                                               {0, 2},
                                               {0x1p-6F, 0},
                                               {0x1p-4F, 0},
                                               {0.25F, 0},
                                               {1, 0},
                                               {0, 8},
                                               {0, 32}});
  constexpr double kNoMisfit = 0.11;
  constexpr double kBetter = 0.985;
  /// With a large enough gain, any reader's bias stops mattering.
  constexpr float kMostOctaves = 6;
  constexpr int kMostRounds = 8;
  constexpr int kMostRepeats = 8;

  Encoding best = start;
  double least = misfit(start);
  const auto improves = [&](Move move, float sign) {
    if (least < kNoMisfit) return false;
    Encoding next = best;
    next.scales[0] *= std::exp2(sign * move.octaves);
    next.zero_points[0] += sign * move.codes;
    if (std::abs(std::log2(next.scales[0] / start.scales[0])) > kMostOctaves ||
        next.zero_points[0] < lowest_of(next.type) || next.zero_points[0] > highest_of(next.type)) {
      return false;
    }
    const double found = misfit(next);
    if (found >= kBetter * least) return false;
    least = found;
    best = next;
    return true;
  };
  for (int round = 0; round < kMostRounds; ++round) {
    const double before = least;
    for (const Move move : kMoves) {
      const float sign = improves(move, 1) ? 1 : -1;
      for (int repeats = 0; repeats < kMostRepeats && improves(move, sign);) ++repeats;
    }
    if (least > 0.9 * before) break;
  }
  // A reader that ignores a shift, or a gain, is no reason for one.
  for (const auto member : {&Encoding::zero_points, &Encoding::scales}) {
    Encoding plainer = best;
    plainer.*member = start.*member;
    if (plainer != best && misfit(plainer) < 1.1 * least) best = plainer;
  }
  return best;
}

}  // namespace quantscope::dumps
