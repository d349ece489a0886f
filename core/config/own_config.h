// The section "quantscope_parameters" of a config: the flags for which XSlim has no key.

#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/config/quantize_request.h"
#include "core/io/config.h"

namespace quantscope::config {

inline constexpr auto kOwnSection = "quantscope_parameters";

std::vector<std::string> own_keys();
/// Fills in what the request leaves open. Throws InputError.
void read_own_parameters(const ConfigValue& section, const Files& files, QuantizeRequest& request);
/// Of what differs from the defaults.
nlohmann::json own_parameters_of(QuantizeRequest request);

}  // namespace quantscope::config
