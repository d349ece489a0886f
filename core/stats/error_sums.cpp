#include "core/stats/error_sums.h"

#include <cmath>

#include "core/io/packer.h"

namespace quantscope::inline stats {
namespace {

std::optional<Range> range_of(Extent extent) {
  if (extent.empty()) return std::nullopt;
  return Range{extent.min, extent.max};
}

}  // namespace

void ErrorSums::add(float reference_value, float candidate_value) {
  const bool reference_is_finite = std::isfinite(reference_value);
  const bool candidate_is_finite = std::isfinite(candidate_value);
  ++elements;
  if (reference_is_finite) reference.include({reference_value, reference_value});
  if (candidate_is_finite) candidate.include({candidate_value, candidate_value});
  if (!reference_is_finite || !candidate_is_finite) {
    ++non_finite;
    new_non_finite += reference_is_finite ? 1 : 0;
    return;
  }
  const double r = reference_value;
  const double c = candidate_value;
  reference_energy += r * r;
  candidate_energy += c * c;
  product += r * c;
  error_energy += (c - r) * (c - r);
  error += c - r;
  abs_error += std::abs(c - r);
  max_abs_error = std::max(max_abs_error, std::abs(c - r));
}

ErrorFigures ErrorSums::figures() const {
  ErrorFigures result{.reference_range = range_of(reference),
                      .candidate_range = range_of(candidate),
                      .elements = elements,
                      .non_finite = non_finite,
                      .new_non_finite = new_non_finite};
  if (elements == non_finite) return result;

  const auto count = static_cast<double>(elements - non_finite);
  result.mse = error_energy / count;
  result.mean_abs = abs_error / count;
  result.max_abs = max_abs_error;
  result.mean_shift = error / count;
  if (error_energy == 0) {
    result.sqnr_db = kMaxSqnrDb;
    result.noise_to_signal = 0;
    result.cosine = 1;
    return result;
  }
  result.sqnr_db =
      std::clamp(10 * std::log10(reference_energy / error_energy), -kMaxSqnrDb, kMaxSqnrDb);
  if (reference_energy > 0) result.noise_to_signal = error_energy / reference_energy;
  // A vector of zeros shares no direction with any other.
  const double lengths = std::sqrt(reference_energy) * std::sqrt(candidate_energy);
  result.cosine = lengths > 0 ? std::clamp(product / lengths, -1.0, 1.0) : 0.0;
  return result;
}

void ErrorSums::pack(Packer& packer) {
  packer(reference_energy, candidate_energy, product, error_energy, error, abs_error,
         max_abs_error);
  packer(reference.min, reference.max, candidate.min, candidate.max, elements, non_finite,
         new_non_finite);
}

}  // namespace quantscope::inline stats
