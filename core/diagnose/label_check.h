// Wrong preprocessing that both models get is invisible to a comparison. The labels show it.

#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/analysis/diagnosis.h"
#include "core/base/host.h"
#include "core/graph/graph.h"
#include "core/samples/samples.h"

namespace quantscope::diagnose {

/// Throws InputError if the options do not fit the data.
using OpenSamples = std::function<std::unique_ptr<Samples>(const DataOptions&)>;

/// A way to prepare the samples on which the reference does better.
struct BetterInput {
  std::string input;
  std::string change;  ///< "with red and blue swapped (BGR against RGB)"
  /// The flags that then differ; none for arrays, which are fed as they are.
  std::vector<std::string> flags;
  std::shared_ptr<const Samples> samples;
  Change accuracy;  ///< the reference's, on samples that had no part in the choice
  size_t checked = 0;
  std::string replaced;  ///< the user's flags that `flags` take the place of, if there are any

  /// "--color bgr", or "--color bgr, in place of --color rgb"
  std::string flags_to_use() const;
};

/// Tries to undo the usual mistakes, on a classifier whose scores are `output`.
std::optional<BetterInput> find_better_input(const Model& reference, const std::string& output,
                                             const DataOptions& options, const OpenSamples& open,
                                             const Host& host);

}  // namespace quantscope::diagnose
