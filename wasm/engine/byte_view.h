#pragma once

#include <emscripten/val.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace quantscope::engine {

/// A Uint8Array over `bytes`, without a copy. Any allocation may grow the memory and so empty it.
inline emscripten::val byte_view(std::span<const std::byte> bytes) {
  const auto* first = reinterpret_cast<const uint8_t*>(bytes.data());
  return emscripten::val(emscripten::typed_memory_view(bytes.size(), first));
}

}  // namespace quantscope::engine
