#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "core/io/packer.h"
#include "core/stats/figures.h"

namespace quantscope::inline stats {

/// The extremes of some finite values.
struct Extent {
  float min = std::numeric_limits<float>::infinity();
  float max = -std::numeric_limits<float>::infinity();

  bool empty() const { return min > max; }
  void include(Extent other) {
    min = std::min(min, other.min);
    max = std::max(max, other.max);
  }
};

/// What the error figures are made of. Sums of parts merge into the sums of the whole.
struct ErrorSums {
  double reference_energy = 0;  ///< Σ ref²
  double candidate_energy = 0;  ///< Σ cand²
  double product = 0;           ///< Σ ref·cand
  double error_energy = 0;      ///< Σ (cand − ref)²
  double error = 0;             ///< Σ (cand − ref)
  double abs_error = 0;         ///< Σ |cand − ref|
  double max_abs_error = 0;
  /// Of each side's own finite values: where the candidate overflows, the reference tells why.
  Extent reference;
  Extent candidate;
  uint64_t elements = 0;
  uint64_t non_finite = 0;
  uint64_t new_non_finite = 0;

  /// One position, in double precision.
  void add(float reference_value, float candidate_value);
  void merge(const ErrorSums& other);
  ErrorFigures figures() const;
  void pack(Packer& packer);
};

inline void ErrorSums::merge(const ErrorSums& other) {
  reference_energy += other.reference_energy;
  candidate_energy += other.candidate_energy;
  product += other.product;
  error_energy += other.error_energy;
  error += other.error;
  abs_error += other.abs_error;
  max_abs_error = std::max(max_abs_error, other.max_abs_error);
  reference.include(other.reference);
  candidate.include(other.candidate);
  elements += other.elements;
  non_finite += other.non_finite;
  new_non_finite += other.new_non_finite;
}

inline void add_to(ErrorSums& sums, const ErrorSums& term) { sums.merge(term); }

}  // namespace quantscope::inline stats
