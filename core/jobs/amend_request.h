// What `quantize --amend`, `quantize --remedy` and `tune` share. These throw InputError.

#pragma once

#include <optional>

#include "core/diagnose/laboratory.h"
#include "core/jobs/quantize_job.h"

namespace quantscope {

/// Refuses remedies that do not exist or that lack their data or target, and warns of the flags
/// that have no say in a model which is quantized already.
void check_amending(const QuantizeRequest& request, Remarks& remarks);

/// The model of `amend`.
Model load_quantized(const QuantizeRequest& request, const Files& files);

/// Those of `--remedy`, and of `--keep-float` with `--amend`.
Amendments amendments_in(const QuantizeRequest& request, const Laboratory& laboratory);

/// Tells what a caller of the amended model has to know.
void report_on_amended(const Laboratory& laboratory, const EncodedModel& amended, Remarks& remarks);

}  // namespace quantscope
