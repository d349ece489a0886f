#pragma once

#include "core/base/runtime.h"
#include "core/encodings/encodings.h"
#include "core/samples/remarks.h"
#include "core/targets/target.h"

namespace quantscope::jobs {

/// From opset 21 on, ONNX Runtime's default optimizations fail on some valid models with int8
/// activations. Such a model gets uint8 in their place, which holds the same values. One for a
/// chip keeps the types that the chip needs, and gets a warning. `target` may be null.
void keep_loadable(EncodedModel& model, const targets::Target* target, const Runtime& runtime,
                   Remarks& remarks);

/// Throws InputError if ONNX Runtime, with its default options, loads `given` and not `amended`.
void refuse_unloadable(const Model& amended, const Model& given, const Runtime& runtime);

}  // namespace quantscope::jobs
