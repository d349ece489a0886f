#include <utility>

#include "core/dumps/formats/numbered_run.h"
#include "core/dumps/formats/readers.h"
#include "core/dumps/paths.h"

// qnn-net-run and snpe-net-run write Result_<n>/<tensor>.raw: float32 in NHWC, even for a quantized
// model. A slash in a name makes a folder.

namespace quantscope::dumps {

void read_qnn(DumpListing& listing, Dump& dump) {
  constexpr std::string_view kInOwnType = "_native";
  for (const RunFile& found : find_run(listing, dump, "Result_", ".raw")) {
    take(*found.file, dump, [&] {
      std::string_view name = without_extension(found.rest);
      const bool in_own_type = name.ends_with(kInOwnType);
      if (in_own_type) name.remove_suffix(kInOwnType.size());
      DumpTensor tensor =
          raw_tensor(*found.file, in_own_type ? ElementType::undefined : ElementType::float32);
      tensor.key = found.rest;
      tensor.name = name;
      tensor.layout = "NHWC";
      sample_named(dump, found.sample).tensors.push_back(std::move(tensor));
      dump.format = "QNN or SNPE results";
    });
  }
}

}  // namespace quantscope::dumps
