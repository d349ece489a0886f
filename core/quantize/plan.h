// A plan says how to get from a EditablePair's given model to another. A scheme, a step of
// `quantize`, a remedy and a target's repair are all plans, and the sum of two plans is a plan.

#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/quantize/edit_kinds.h"
#include "core/quantize/editable_pair.h"

namespace quantscope::quantize {

struct PlanEdit {
  static constexpr size_t kEverywhere = SIZE_MAX;

  EditKind kind;
  size_t layer = kEverywhere;  ///< among those of the EditablePair

  auto operator<=>(const PlanEdit&) const = default;
};

class QuantPlan : public std::set<PlanEdit> {
 public:
  using set::set;

  bool has(EditKind kind, size_t layer) const {
    return contains({kind}) || contains({kind, layer});
  }
  bool has_any(EditKind kind) const;
  bool adds_cost() const;
  /// The edits whose kinds lie from `first` to `last`.
  QuantPlan part(EditKind first, EditKind last) const;
  void add(EditKind kind, std::span<const size_t> layers);

  friend QuantPlan operator+(QuantPlan a, const QuantPlan& b) {
    a.insert(b.begin(), b.end());
    return a;
  }
};

/// What gives the model of `pair_to_quantize` its first encodings.
QuantPlan plan_for(const Scheme& scheme);

/// Each word is KIND, or KIND=NAME with a name as `layers_called` takes it. Throws InputError.
QuantPlan parse_plan(std::span<const std::string> words, const EditablePair& models);
/// Whether the word names no layer, or one that this model has.
bool applies_to(const std::string& word, const EditablePair& models);
/// Throws InputError for a word of no known kind.
EditKind kind_in(const std::string& word);
/// The inverse of `parse_plan`, with an operator or a role where that is shorter. With
/// `names_layers`, each word names one layer.
std::vector<std::string> words_for(const QuantPlan& plan, const EditablePair& models,
                                   bool names_layers = false);
/// "calibrate 'conv3' anew, and correct the biases of all layers"
std::string describe(const QuantPlan& plan, const EditablePair& models);

}  // namespace quantscope::quantize
