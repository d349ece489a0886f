// What `quantize` and `tune` say of a model that they made.

#pragma once

#include <optional>

#include "core/align/model_pair.h"
#include "core/analysis/analysis.h"
#include "core/io/archives/zip.h"
#include "core/jobs/on_target.h"
#include "core/metrics/task_choice.h"
#include "core/samples/remarks.h"
#include "core/samples/samples.h"

namespace quantscope::jobs {

/// As ONNX, under our name, and as the target would run it.
struct QuantizedResult {
  QuantizedResult(EncodedModel encoded, const std::optional<targets::Target>& target,
                  std::string path);

  /// Against the original, and judged. Unmeasured if there are no samples. `gains` may be null.
  Analysis analyse(const Model& original, const Samples* samples, const metrics::TaskChoice& task,
                   bool fusion, const align::Gains* gains, const Remarks& remarks,
                   const Host& host);
  /// By file name: the model, and its external data if it needs any.
  std::vector<NamedBytes> files() const;

  std::optional<OnTarget> on_target;
  Model written;
  std::shared_ptr<const align::ModelPair> pair;  ///< of the original and `written`, if analysed
};

}  // namespace quantscope::jobs
