#include "core/jobs/quantizing/random_inputs.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/samples/arrays/literal.h"

namespace quantscope::jobs {
namespace {

/// INPUT=NUMBER,... and not a path.
bool gives_numbers(std::string_view data) {
  const size_t equals = data.rfind('=');
  return equals != std::string_view::npos && is_literal(data.substr(equals + 1));
}

}  // namespace

void check_random_inputs(const SampleSet& samples, const DataOptions& options, bool is_allowed,
                         Remarks& remarks) {
  std::vector<std::string> names = samples.as_samples()->random_inputs();
  if (names.empty() && !std::ranges::all_of(options.data, gives_numbers)) {
    if (is_allowed) remarks.warnings.emplace_back(kRandomInputsUnused);
    return;
  }
  if (is_allowed) {
    remarks.warnings.emplace_back(
        "The model was calibrated on random inputs or constants. It is only a trial: calibrate it "
        "on real samples before you use it.");
    return;
  }
  for (std::string& name : names) name = std::format("'{}'", name);
  throw InputError(
      "--data",
      names.empty() ? "no input has samples, and ranges from constant values do not fit real inputs"
                    : std::format("there is none for {}, and ranges from random values do not fit "
                                  "real inputs",
                                  first_few(names)),
      "Give 100 or more real samples, or add --random-inputs for a trial model");
}

}  // namespace quantscope::jobs
