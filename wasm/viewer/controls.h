#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "wasm/viewer/scene.h"

namespace quantscope::viewer {

// Each marks its parts as landmarks: the name, or the name, a colon and a word.

/// A small one. The label is ours, not the user's.
bool button(Scene& scene, const std::string& name, const char* label, std::string_view explanation,
            bool is_on = false);

/// Buttons that end at the right edge of the current line.
void align_right(float width);
float button_width(const char* label);

struct Option {
  std::string_view key;
  const char* label;
  std::string_view explanation;
};

/// Returns the index of the one that was clicked.
std::optional<size_t> tab_strip(Scene& scene, const std::string& name,
                                std::span<const Option> options, size_t current);

/// A list that drops down, between buttons for the previous and the next entry. Returns the index
/// of the one that was chosen.
std::optional<size_t> picker(Scene& scene, const std::string& name, float width, size_t count,
                             size_t current, const std::function<std::string(size_t)>& label_of);

}  // namespace quantscope::viewer
