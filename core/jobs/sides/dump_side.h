#pragma once

#include <string>

#include "core/dumps/match/dump_alignment.h"
#include "core/jobs/compare_job.h"

// What a dump needs, whatever it is compared with. These throw InputError.

namespace quantscope::jobs {

/// With the request's side files, and no more samples than it asks for.
dumps::Dump open_dump_side(const std::string& path, const config::CompareRequest& request,
                           const Host& host);
/// Empty if the request names none.
dumps::DumpMap map_in(const config::CompareRequest& request, const Host& host);
void require_a_layer(const dumps::SteppedModel& model, const dumps::Dump& dump,
                     const dumps::DumpAlignment& alignment);

}  // namespace quantscope::jobs
