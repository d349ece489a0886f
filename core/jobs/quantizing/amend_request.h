// What `quantize --amend`, `quantize --remedy` and `tune` share. These throw InputError.

#pragma once

#include <optional>

#include "core/config/quantize_request.h"
#include "core/search/context.h"

namespace quantscope::jobs {

/// Refuses remedies that do not exist or that lack their data or target, and warns of the flags
/// that have no say in a model which is quantized already.
void check_amending(const config::QuantizeRequest& request, Remarks& remarks);

/// The model of `amend`.
Model load_quantized(const config::QuantizeRequest& request, const Files& files);

/// Those of `--remedy`, and of `--keep-float` with `--amend`. Warns of each that changes nothing.
quantize::QuantPlan plan_in(const config::QuantizeRequest& request, search::SearchContext& search,
                            Remarks& remarks);

/// The model to write in place of `given`, from what a plan has built. It loads in ONNX Runtime if
/// the given one does, unless there is a target. Tells what its caller has to know.
EncodedModel finish_amended(const search::SearchContext& search, const Model& given,
                            const quantize::QuantPlan& plan, EncodedModel amended,
                            Remarks& remarks);

}  // namespace quantscope::jobs
