#pragma once

#include <nlohmann/json.hpp>

#include <string>

#include "core/analysis/json.h"

namespace quantscope::jobs {

using Json = nlohmann::ordered_json;

/// What a job prints for `--json`: the format's number, and then `members`.
inline std::string json_text(const Json& members) {
  Json json = {{"format", kJsonFormat}};
  json.update(members);
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace quantscope::jobs
