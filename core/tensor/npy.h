#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace quantscope::inline tensor {

/// How and where a .npy file stores its elements.
struct NpyHeader {
  ElementType type = ElementType::undefined;
  Shape shape;
  bool big_endian = false;
  bool fortran_order = false;
  uint64_t data_offset = 0;
};

/// Also checks that the file is as long as its header says. `name` is what errors call it.
NpyHeader read_npy_header(const File& file, std::string_view name);
/// `count` indices of the first axis from `first` on, of an array that is not in Fortran order.
Tensor read_npy_rows(const File& file, const NpyHeader& header, int64_t first, int64_t count);

/// Reads a whole .npy file. `name` is what errors call it.
Tensor read_npy(const File& file, std::string_view name);
/// Types that NumPy lacks are widened: bfloat16 to float32, and narrow integers to 8 bits.
std::string write_npy(const Tensor& tensor);

}  // namespace quantscope::inline tensor
