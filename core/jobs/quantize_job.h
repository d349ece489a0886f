#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/config/quantize_request.h"
#include "core/graph/graph.h"
#include "core/io/archives/zip.h"
#include "core/metrics/task_choice.h"
#include "core/samples/remarks.h"
#include "core/samples/shard.h"

namespace quantscope::jobs {

struct Quantization {
  std::vector<NamedBytes>
      model;  ///< by file name: the model, and its external data if it needs any
  std::vector<NamedBytes> preprocessed;  ///< likewise, if the passes name a place for it
  std::string statistics;                ///< a .qstats file, if there was a calibration
  std::vector<NamedBytes> encodings;     ///< if asked for, the side file and any float model for it
  /// The result against the original. If that was not asked for or there was no data, it is
  /// unmeasured and holds the steps and remarks alone.
  Analysis analysis;
};

/// Throws InputError for a bad request or file, PassFailed, and Cancelled if the host stops it.
Quantization run_quantize(const config::QuantizeRequest& request, const Host& host);
/// Only calibrates, on one shard of the samples. Returns a .qshard file.
std::string run_calibration_shard(const config::QuantizeRequest& request, Shard shard,
                                  const Host& host);

}  // namespace quantscope::jobs
