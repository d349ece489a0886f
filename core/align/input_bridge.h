#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/align/alignment.h"
#include "core/encodings/encoding.h"
#include "core/samples/samples.h"

namespace quantscope::align {

/// Lets one sample serve two models whose inputs may differ in name, element type and layout.
class InputBridge {
 public:
  /// Pairs inputs by name, and the rest by position. Throws InputError if two cannot take the same
  /// data.
  InputBridge(const Model& reference, const Model& candidate);

  const std::vector<InputPair>& pairs() const { return pairs_; }
  /// What to ask the samples for: the reference's inputs, and any that only the candidate has.
  std::vector<InputSpec> shared_specs() const;
  /// The candidate's own, for samples that are prepared for it alone.
  const std::vector<InputSpec>& candidate_specs() const { return candidate_specs_; }

  /// The candidate's inputs for a sample that fits `shared_specs`.
  TensorMap for_candidate(const TensorMap& shared) const;
  /// A sentence for each input whose data changes on the way.
  std::vector<std::string> notes() const;
  /// If nothing but their order tells some inputs apart.
  std::vector<std::string> warnings() const;

 private:
  struct Conversion {
    ElementType type = ElementType::undefined;  ///< the candidate's, if it differs
    std::vector<int64_t> axes;                  ///< a transposition, if the layout differs
    std::optional<Encoding> from_codes;
    std::optional<Encoding> to_codes;

    Tensor apply(Tensor tensor) const;
  };

  void connect(InputSpec& reference, InputSpec& candidate, const Model& reference_model,
               const Model& candidate_model);

  std::vector<InputSpec> reference_specs_;
  std::vector<InputSpec> candidate_specs_;
  std::vector<InputPair> pairs_;
  std::vector<Conversion> conversions_;  ///< one for each pair
  NameSet paired_candidate_inputs_;
};

}  // namespace quantscope::align
