#pragma once

#include "core/compare/task.h"
#include "core/compare/task_choice.h"

namespace quantscope {

/// The metric's mean over the samples, which stands for all outputs. Adding to it throws InputError
/// for a value outside 0 to 1.
std::unique_ptr<Agreement> agreement_by(Metric metric, const TaskClues& clues);

}  // namespace quantscope
