#pragma once

#include <map>
#include <string>

#include "core/align/probed_model.h"

namespace quantscope::align {

/// The likeness that pairs two tensors on its own, and that which needs other evidence too.
inline constexpr double kAlike = 0.9;
inline constexpr double kPlausible = 0.5;

/// What speaks for a layer of the reference and one of the candidate being the same, apart from
/// their places in the graphs. Layers are given by index, the reference's first.
class Evidence {
 public:
  Evidence(const ProbedModel& reference, const ProbedModel& candidate)
      : reference_(reference), candidate_(candidate) {}

  /// The order of axes that takes the candidate's tensor to the reference's layout, if one has its
  /// channels first and the other last. Otherwise empty.
  Shape axes(size_t r, size_t c) const;
  /// Both are tensors of numbers whose elements correspond, or whose length depends on the data.
  bool comparable(size_t r, size_t c) const;
  bool same_kind(size_t r, size_t c) const;
  /// Their tensors or their nodes have one name, but for a quantizer's suffix.
  bool same_name(size_t r, size_t c) const;
  /// The likeness of their tensors in the probed sample.
  double values(size_t r, size_t c) const;
  /// The mean likeness of their constant operands; 0 if either has none.
  double constants(size_t r, size_t c);
  /// Their first constants are large, and alike beyond chance.
  bool same_weights(size_t r, size_t c);
  /// All of it in one figure, for choosing among layers in the same place.
  double score(size_t r, size_t c);

 private:
  using Sketches = std::map<std::string, Sketch>;
  static const Sketch& sketch(const ProbedModel& model, Sketches& cache, const std::string& weight);

  const ProbedModel& reference_;
  const ProbedModel& candidate_;
  Sketches reference_weights_;
  Sketches candidate_weights_;
};

}  // namespace quantscope::align
