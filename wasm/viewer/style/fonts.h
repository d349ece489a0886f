#pragma once

#include <imgui.h>

#include <functional>
#include <string>

namespace quantscope::viewer {

/// A character's picture in device pixels, placed relative to the pen on the baseline.
struct GlyphImage {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
  float advance = 0;
  std::string rgba;
};

struct FontSources {
  std::string regular;  ///< a TrueType file
  std::string medium;
  /// Draws, at a size in device pixels, a character that those two lack.
  std::function<GlyphImage(char32_t code_point, float size)> fallback;
};

/// Makes the regular font Dear ImGui's default. Call it once.
void load_fonts(FontSources sources);
ImFont* regular_font();
ImFont* medium_font();

}  // namespace quantscope::viewer
