#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace quantscope::inline samples {

struct MelSettings {
  int64_t rate = 0;
  size_t window = 0;
  size_t hop = 0;
  size_t bands = 0;
  size_t frames = 0;
};

/// Whisper's features, as [bands, frames]. The audio has frames · hop values, and more than half a
/// window.
std::vector<float> log_mel(std::span<const float> audio, const MelSettings& settings);

}  // namespace quantscope::inline samples
