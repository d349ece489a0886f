#include "core/dumps/formats/tables/tensor_table.h"

#include "core/io/text.h"

namespace quantscope::dumps {
namespace {

TensorTable activations_in(const side_files::SideEntries& entries) {
  TensorTable table;
  for (const side_files::SideEntry& entry : entries) {
    if (entry.is_parameter) continue;
    const bool is_plain = entry.encoding && entry.encoding->per_tensor();
    table.tensors.push_back({entry.name, is_plain ? entry.encoding : std::nullopt});
  }
  return table;
}

}  // namespace

TensorTable read_aimet_encodings(const DumpFile& file) {
  return activations_in(side_files::read_aimet(read_text(*file.open(), file.path), file.path));
}

TensorTable read_tensorrt_cache(const DumpFile& file) {
  return activations_in(side_files::read_tensorrt(read_text(*file.open(), file.path), file.path));
}

}  // namespace quantscope::dumps
