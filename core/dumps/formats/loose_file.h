#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/dumps/formats/reader.h"

namespace quantscope::dumps {

/// The tensors of a file that belongs to no vendor's layout.
struct LooseFile {
  std::string_view format;  ///< "npy"
  std::vector<DumpTensor> tensors;
  std::vector<SkippedFile> skipped;  ///< members of it
};

/// Whether the content or the extension suggests tensors, and not a model.
bool looks_like_tensors(const DumpFile& file);

/// Goes by the content where that tells, and by the extension otherwise. Throws InputError if the
/// file holds no tensor.
LooseFile read_loose_file(const DumpFile& file);

// These throw InputError if the file as a whole is unreadable.

LooseFile read_npz(const DumpFile& file);
LooseFile read_safetensors(const DumpFile& file);
/// An ONNX TensorProto, under the name that it holds, which may be empty.
DumpTensor proto_tensor(const DumpFile& file);

/// The start of a text file as UTF-8, without leading blanks; of JSON, a few thousand characters.
/// Empty if the file is no text, or unreadable.
std::string text_start(const DumpFile& file);

}  // namespace quantscope::dumps
