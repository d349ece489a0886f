#include "native/cli/commands/side_files.h"

namespace quantscope::native {

void write_side_files(const OutputFolder& folder, const std::vector<NamedBytes>& files,
                      const DiskFiles& inputs) {
  const std::string float_model = files.front().name + ".onnx";
  folder.refuse_inputs(float_model, inputs);
  folder.write(files, inputs);
  std::error_code absent;
  if (files.size() == 1) std::filesystem::remove(folder.path() / float_model, absent);
}

}  // namespace quantscope::native
