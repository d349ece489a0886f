// The section "quantscope_parameters" of a config: the flags for which XSlim has no key.

#pragma once

#include <string>
#include <vector>

#include "core/io/config_object.h"
#include "core/jobs/quantize_job.h"

namespace quantscope {

inline constexpr auto kOwnSection = "quantscope_parameters";
/// `init` sets it, and the user deletes it once the images' settings are right.
inline constexpr auto kGuessKey = "preprocessing_is_a_guess";

std::vector<std::string> own_keys();
/// Fills in what the request leaves open. Throws InputError.
void read_own_parameters(const ConfigObject& section, const Files& files, QuantizeRequest& request);
/// Of what differs from the defaults.
nlohmann::json own_parameters_of(QuantizeRequest request);

}  // namespace quantscope
