#pragma once

#include <algorithm>
#include <memory>

#include "wasm/viewer/view.h"

namespace quantscope::viewer {

// Each shows the selected layer.

/// Its distributions and its error figures.
std::unique_ptr<View> make_overview_tab();
std::unique_ptr<View> make_channels_tab();
/// Heat maps, scatter and worst elements.
std::unique_ptr<View> make_values_tab();
std::unique_ptr<View> make_weights_tab();
/// Its encoding, its nodes, and how it was paired.
std::unique_ptr<View> make_details_tab();

/// A share of the inspector's height, within what stays legible.
inline float plot_height(float share) {
  return std::clamp(ImGui::GetWindowHeight() * share, 150.0F, 300.0F);
}

}  // namespace quantscope::viewer
