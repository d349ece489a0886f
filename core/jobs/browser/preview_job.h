#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/analysis/excerpts.h"
#include "core/base/files.h"
#include "core/jobs/compare_job.h"

namespace quantscope::jobs {

struct ValueSpan {
  double min = 0;
  double mean = 0;
  double max = 0;
};

struct InputPreview {
  std::string name;
  std::string type;  ///< "float32 [1, 3, 224, 224]"
  /// With its channels as red, green and blue, whatever they hold.
  std::optional<Picture> picture;
  std::vector<ValueSpan> values;  ///< of each channel of a picture, or else of all
};

/// What a model would be fed as its first sample.
struct Preview {
  std::string sample;
  size_t samples = 0;
  std::vector<InputPreview> inputs;
  std::vector<std::string> warnings;
  std::string normalization;        ///< a sentence, if no flag says it
  bool asks_normalization = false;  ///< nothing shows it, so the user has to
};

/// Throws InputError for what a comparison would refuse in the data and its options.
Preview run_preview(const Files& files, const config::CompareRequest& request);

}  // namespace quantscope::jobs
