#pragma once

#include <string>
#include <vector>

#include "core/samples/samples.h"

// A model that Huawei's compiler made for an Ascend chip, as far as running it needs.

namespace quantscope::jobs {

/// By its extension or its first bytes.
bool is_om_model(const Files& files, const std::string& path);

struct OmModel {
  /// What ATC was told to leave open, which decides how a runner is told the sizes.
  enum class Dynamic : uint8_t { nothing, batch, image_size, listed_sizes, shapes };

  std::vector<std::string> names;  ///< its own and its graphs', by which a dump is asked for
  std::vector<InputSpec> inputs;
  size_t outputs = 0;
  Dynamic dynamic = Dynamic::nothing;
  bool has_aipp = false;  ///< its inputs are then frames, unlike the source model's
};

/// From the JSON that `atc --mode=1` makes of it. Throws InputError.
OmModel read_om_model(const Files& files, const std::string& json_path);

/// The acl.json that has the runtime dump every operator of the model to `folder`.
std::string dump_configuration(const OmModel& model, const std::string& folder);

}  // namespace quantscope::jobs
