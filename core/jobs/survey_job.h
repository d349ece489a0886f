#pragma once

#include <string>

#include "core/analysis/analysis.h"
#include "core/base/host.h"
#include "core/graph/graph.h"

namespace quantscope::jobs {

/// One model by itself, for the viewer: its layers, weights and encodings, and no error figures.
/// It needs no data. Throws InputError.
Analysis run_survey(const std::string& path, const Host& host);
Analysis survey_model(Model given, const Host& host);

}  // namespace quantscope::jobs
