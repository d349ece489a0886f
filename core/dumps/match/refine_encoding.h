#pragma once

#include <functional>

#include "core/encodings/encoding.h"

namespace quantscope::dumps {

/// The encoding near `start` at which `misfit` is lowest.
Encoding refine_encoding(const Encoding& start,
                         const std::function<double(const Encoding&)>& misfit);

}  // namespace quantscope::dumps
