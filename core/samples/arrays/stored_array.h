#pragma once

#include <memory>

#include "core/samples/data_file.h"
#include "core/tensor/npy.h"

namespace quantscope::inline samples {

/// An array of any file format as row-major bytes, which can be read a part at a time.
struct StoredArray {
  std::shared_ptr<const File> file;
  NpyHeader header;

  /// The elements of part `index`, if the array is cut into parts of this shape.
  Tensor read_part(uint64_t index, const Shape& shape) const;
};

/// npy files, raw files and uncompressed npz files stay on disk. A raw file has no type or shape of
/// its own, and takes those of `input`, or the type in `file.raw`.
StoredArray open_array(const SampleContext& context, const DataFile& file, const InputSpec& input);

/// What errors call the array: "x.npy", or "x.npz, array 'mask'".
std::string array_title(const DataFile& file);

}  // namespace quantscope::inline samples
