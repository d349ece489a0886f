#pragma once

#include <string>
#include <vector>

#include "core/io/archives/zip.h"
#include "core/jobs/compare_job.h"

namespace quantscope::jobs {

/// One layer as an ONNX test case: the files of its folder, and of the folder within that.
struct Reproducer {
  static constexpr auto kDataFolder = "test_data_set_0";

  std::vector<NamedBytes> files;
  std::vector<NamedBytes> data;
};

// `layer` names a tensor or a node of the reference. These throw InputError.

/// Refuses, before the comparison runs, a name that the reference does not have.
void check_reproducer(const config::CompareRequest& request, const std::string& layer,
                      const Files& files);

/// For the sample in which the analysis found the layer's largest error.
Reproducer run_reproducer(const config::CompareRequest& request, const Analysis& analysis,
                          const std::string& layer, const Host& host);

}  // namespace quantscope::jobs
