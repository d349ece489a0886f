#pragma once

#include <optional>
#include <string>

#include "core/base/host.h"
#include "core/kernels/chip.h"
#include "core/samples/remarks.h"
#include "core/targets/import.h"

namespace quantscope::jobs {

/// A quantized model as a target would import it and run it.
struct OnTarget {
  OnTarget(EncodedModel quantized, targets::Target chosen);

  /// Adds the target, its changes and its obstacles to what was measured.
  void report(Analysis& analysis) const;
  std::vector<std::string> notes() const;
  std::vector<std::string> warnings() const;

  targets::Target target;
  kernels::Chip chip;
  EncodedModel prepared;
  targets::Imported imported;
  Model model;  ///< the imported one, for the chip to run
  std::vector<Obstacle> obstacles;
  std::vector<Node> runtime_nodes;
};

/// For a model that was to be one that its target keeps.
void warn_if_unsettled(const targets::Imported& settled, Remarks& remarks);

// These throw InputError.

/// The target that a job's models are to run on, if `name` is not empty.
std::optional<targets::Target> target_to_run(const std::string& name, bool fusion,
                                             const Host& host);
/// Refuses a model without quantized activations.
EncodedModel lift_for(const targets::Target& target, Model model);
/// Nothing without a target, or if the runtime does all that the target would.
std::optional<OnTarget> put_on_target(const Model& model, const std::string& name, bool fusion,
                                      const Host& host);

}  // namespace quantscope::jobs
