#pragma once

#include "core/encodings/encodings.h"

namespace quantscope::inline encodings {

/// `quantizers` are the results of Identity nodes that stand where quantizers stood. One stays only
/// where it holds an encoding that not all of a tensor's readers share.
void drop_idle_quantizers(EncodedModel& model, NameSet quantizers);

/// A weight that is transposed or cast, before or after it is quantized, becomes a constant of the
/// shape in which its layer reads it.
void fold_into_weights(EncodedModel& model);

}  // namespace quantscope::inline encodings
