#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/config/audit_request.h"
#include "core/io/archives/zip.h"

namespace quantscope::jobs {

struct Audit {
  /// With data, the model on the target against the same with its activations unrounded.
  Analysis analysis;
  std::vector<NamedBytes>
      fixed;  ///< by file name: the model, and its external data if it needs any
  /// The side file of the fixed model, or else of the target's, and any float model for it.
  std::vector<NamedBytes> encodings;
};

/// Throws InputError for a bad request or file, and Cancelled if the host stops it.
Audit run_audit(const config::AuditRequest& request, const Host& host);

}  // namespace quantscope::jobs
