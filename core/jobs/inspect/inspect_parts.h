#pragma once

#include <string>
#include <vector>

#include "core/dumps/dump.h"
#include "core/jobs/inspect_job.h"

// What `inspect` says of each kind of path.

namespace quantscope::jobs {

Inspection inspect_model(const Model& model);
Inspection inspect_dump(const dumps::Dump& dump);

/// Unless there are no items.
void add_list(Inspection& inspection, std::string title, std::vector<std::string> items,
              report::outline::Tone tone = report::outline::Tone::plain);

}  // namespace quantscope::jobs
