#pragma once

#include <stdexcept>

#include "core/analysis/analysis.h"
#include "core/passes/history.h"
#include "core/samples/data_options.h"
#include "core/samples/remarks.h"

namespace quantscope::passes {

/// Rewrites that keep a model's function change the order of sums, and nothing else.
inline constexpr double kSameFunctionDb = 60;

struct Verification {
  std::vector<PassResult> passes;     ///< up to the first that fails
  std::vector<OutputResult> outputs;  ///< the result's against the original's, if both run
  size_t samples = 0;
  bool result_lacks_operator = false;
  std::string failure;  ///< a sentence that names the pass, or empty
  Remarks remarks;      ///< on the passes
  Remarks on_data;
};

/// For a job that has no result without its passes.
class PassFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Compares the outputs before and after each pass, on samples that fit the original. Throws
/// InputError if `data` is bad, if the original does not run on it, or if the runtime stopped a
/// pass for no fault of another.
Verification verify(const History& history, DataOptions data, const Host& host);

}  // namespace quantscope::passes
