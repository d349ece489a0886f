#pragma once

#include "core/analysis/analysis.h"
#include "core/base/files.h"
#include "core/graph/graph.h"

namespace quantscope::compare {

/// Names the classes in the worst samples' answers, by the model's metadata `names`, which
/// Ultralytics writes, or else by `id2label` in the config.json beside it.
void name_classes(const Model& reference, const Files& files, Analysis& analysis);

}  // namespace quantscope::compare
