// Names and paths need not be UTF-8, so all text crosses to and from Python as bytes.

#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

namespace quantscope::native {

namespace nb = nanobind;

inline nb::bytes to_python(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

inline std::string from_python(nb::handle value) {
  const auto bytes = nb::cast<nb::bytes>(value);
  return {bytes.c_str(), bytes.size()};
}

}  // namespace quantscope::native
