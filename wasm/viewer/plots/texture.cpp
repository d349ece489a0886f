#include "wasm/viewer/plots/texture.h"

#include <GLES3/gl3.h>

namespace quantscope::viewer {

Texture::Texture(size_t width, size_t height, std::span<const ImU32> pixels) {
  glGenTextures(1, &name_);
  glBindTexture(GL_TEXTURE_2D, name_);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, static_cast<GLsizei>(width), static_cast<GLsizei>(height),
               0, GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
}

Texture::~Texture() { glDeleteTextures(1, &name_); }

void Texture::draw_smoothly(Rectangle area) const {
  ImGui::GetWindowDrawList()->AddImage(ImTextureID{name_}, area.min, area.max);
}

void Texture::draw(Rectangle area) const {
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const ImGuiPlatformIO& platform = ImGui::GetPlatformIO();
  canvas.AddCallback(platform.DrawCallback_SetSamplerNearest, nullptr);
  draw_smoothly(area);
  canvas.AddCallback(platform.DrawCallback_SetSamplerLinear, nullptr);
}

}  // namespace quantscope::viewer
