#include <utility>

#include "core/dumps/formats/loose_file.h"
#include "core/dumps/formats/numbered_run.h"
#include "core/dumps/formats/readers.h"
#include "core/dumps/paths.h"

// test_data_set_<n>/input_<i>.pb and output_<i>.pb, each one TensorProto.

namespace quantscope::dumps {

void read_onnx_test_data(DumpListing& listing, Dump& dump) {
  for (const RunFile& found : find_run(listing, dump, "test_data_set_", ".pb")) {
    take(*found.file, dump, [&] {
      DumpTensor tensor = proto_tensor(*found.file);
      tensor.key = found.rest;
      const std::string_view stem = without_extension(found.rest);
      if (const std::optional<size_t> input = number_after("input_", stem)) {
        tensor.role = DumpRole::graph_input;
        tensor.index = input;
      } else if (const std::optional<size_t> output = number_after("output_", stem)) {
        tensor.role = DumpRole::graph_output;
        tensor.index = output;
      } else if (tensor.name.empty()) {
        tensor.name = stem;
      }
      sample_named(dump, found.sample).tensors.push_back(std::move(tensor));
      dump.format = "ONNX test data";
    });
  }
}

}  // namespace quantscope::dumps
