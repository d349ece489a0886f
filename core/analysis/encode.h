#pragma once

#include <string>
#include <type_traits>

#include "core/analysis/fields.h"
#include "core/analysis/wording.h"

namespace quantscope::inline analysis {

/// Any part of an Analysis as a JSON value. The dialect settles what `--json` and the bundle do
/// differently, through `number`, `text`, `column`, and `keeps`, which may leave a member out.
template <typename Json, typename T>
Json encode(const T& value, auto& dialect) {
  if constexpr (Is<T, double>) {
    return dialect.number(value);
  } else if constexpr (Is<T, std::string>) {
    return dialect.text(value);
  } else if constexpr (Column<T>) {
    return dialect.column(value);
  } else if constexpr (std::is_integral_v<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (Is<T, Range>) {
    return Json::array({dialect.number(value.min), dialect.number(value.max)});
  } else if constexpr (Optional<T>) {
    return value ? encode<Json>(*value, dialect) : Json();
  } else if constexpr (List<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encode<Json>(item, dialect));
    return list;
  } else {
    Json object = Json::object();
    fields(value, [&](const char* key, const auto& member) {
      if (dialect.keeps(member)) object[key] = encode<Json>(member, dialect);
    });
    return object;
  }
}

}  // namespace quantscope::inline analysis
