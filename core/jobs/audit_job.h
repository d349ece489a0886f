#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/io/zip.h"
#include "core/samples/data_options.h"

namespace quantscope::jobs {

/// `quantscope audit`, with each flag as the user wrote it. Empty means not given.
struct AuditRequest {
  std::string model;
  std::string target;
  DataOptions data;
  std::string encodings;           ///< a side file to read
  std::string encodings_to_write;  ///< the path that it will have, like that of `fix`
  std::string fix;
  std::vector<std::string> wide;  ///< the layers to try in 16 bits
  bool random_inputs = false;     ///< `fix` may calibrate on inputs that have no data
};

struct Audit {
  /// With data, the model on the target against the same with its activations unrounded.
  Analysis analysis;
  std::vector<NamedBytes>
      fixed;  ///< by file name: the model, and its external data if it needs any
  /// The side file of the fixed model, or else of the target's, and any float model for it.
  std::vector<NamedBytes> encodings;
};

/// Throws InputError for a bad request or file, and Cancelled if the host stops it.
Audit run_audit(const AuditRequest& request, const Host& host);

}  // namespace quantscope::jobs
