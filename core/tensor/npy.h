#pragma once

#include <string>
#include <string_view>

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace quantscope {

/// Reads a whole .npy file. `name` is what errors call it.
Tensor read_npy(const File& file, std::string_view name);
std::string write_npy(const Tensor& tensor);

}  // namespace quantscope
