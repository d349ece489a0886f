#include "wasm/viewer/style/fonts.h"

#include <imgui_internal.h>

#include <utility>

namespace quantscope::viewer {
namespace {

/// Dear ImGui sizes a font by its line and the browser by its em: this is Roboto's ratio.
constexpr float kEmsPerLine = 0.853F;

// Dear ImGui keeps pointers into these, and gives a loader no place for data of its own.
FontSources font_sources;
ImFontLoader fallback_loader;
ImFont* regular = nullptr;
ImFont* medium = nullptr;

int fallback_glyph_index(ImFontAtlas* /*atlas*/, ImFontConfig* /*source*/, ImWchar code_point) {
  return code_point < ' ' ? 0 : static_cast<int>(code_point);
}

bool load_fallback_glyph(ImFontAtlas* atlas, ImFontConfig* source, ImFontBaked* baked,
                         void* /*loader_data*/, int code_point, ImFontGlyph* glyph,
                         float* advance_alone) {
  const float density = baked->RasterizerDensity;
  GlyphImage image = font_sources.fallback(code_point, baked->Size * kEmsPerLine * density);
  if (advance_alone != nullptr) {
    *advance_alone = image.advance / density;
    return true;
  }

  const ImFontAtlasRectId place = ImFontAtlasPackAddRect(atlas, image.width, image.height);
  if (place == ImFontAtlasRectId_Invalid) return false;
  glyph->PackId = place;
  glyph->Visible = true;
  glyph->AdvanceX = image.advance / density;
  glyph->X0 = static_cast<float>(image.x) / density;
  glyph->Y0 = (static_cast<float>(image.y) / density) + baked->Ascent;
  glyph->X1 = glyph->X0 + (static_cast<float>(image.width) / density);
  glyph->Y1 = glyph->Y0 + (static_cast<float>(image.height) / density);
  ImFontAtlasBakedSetFontGlyphBitmap(
      atlas, baked, source, glyph, ImFontAtlasPackGetRect(atlas, place),
      reinterpret_cast<unsigned char*>(image.rgba.data()), ImTextureFormat_RGBA32, image.width * 4);
  return true;
}

ImFont* add_font(std::string& file) {
  ImFontAtlas& atlas = *ImGui::GetIO().Fonts;
  ImFontConfig own;
  own.FontDataOwnedByAtlas = false;
  ImFont* font = atlas.AddFontFromMemoryTTF(file.data(), static_cast<int>(file.size()), 0, &own);

  ImFontConfig fallback;
  fallback.MergeMode = true;
  fallback.FontLoader = &fallback_loader;
  atlas.AddFont(&fallback);
  return font;
}

}  // namespace

void load_fonts(FontSources sources) {
  font_sources = std::move(sources);
  fallback_loader.Name = "browser";
  fallback_loader.FontSrcGetGlyphIndexFromCodepoint = fallback_glyph_index;
  fallback_loader.FontBakedLoadGlyph = load_fallback_glyph;
  regular = add_font(font_sources.regular);
  medium = add_font(font_sources.medium);
}

ImFont* regular_font() { return regular; }
ImFont* medium_font() { return medium; }

}  // namespace quantscope::viewer
